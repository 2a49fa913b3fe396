// Which channels lie near each other.
//
// Only usable electrodes have neighbours or are neighbours, and only within their own group. A channel is
// its own neighbour. Positions count only if every usable electrode has one, and distances within a nanometre
// are equal. Each function throws if its result could outgrow `limits::held_bytes`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// For each channel of the table, its neighbours in ascending order.
using Neighbourhoods = std::vector<std::vector<std::uint32_t>>;

/// The `count` nearest, or the whole group if it is smaller: by position, else by index. Ties go to the lower
/// index.
Neighbourhoods nearest_neighbours(const ChannelTable& table, std::size_t count);

/// Those at most `radius_um` away. Without positions: the whole group if groups were given, else the channel
/// alone. A radius of 0 is always the channel alone.
Neighbourhoods neighbours_within(const ChannelTable& table, double radius_um);

/// Each channel by itself, whatever its kind.
Neighbourhoods each_alone(std::size_t channels);

/// Every usable electrode, whatever its group.
Neighbourhoods all_neighbours(const ChannelTable& table);

}  // namespace dsp
