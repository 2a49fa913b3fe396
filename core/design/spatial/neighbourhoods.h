// Which channels lie near each other.
//
// Only usable electrodes have neighbours or are neighbours, and only within their own group. A channel is
// its own neighbour. Positions count only if every usable electrode has one, and distances within a nanometre
// are equal. Each function throws if a channel would have more than `max_neighbours`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// For each channel of the table, its neighbours in ascending order.
using Neighbourhoods = std::vector<std::vector<std::uint32_t>>;

/// Work on neighbourhoods grows with the channels times their neighbours, so the latter have a limit.
inline constexpr std::size_t max_neighbours = 2048;

/// The `count` nearest, or the whole group if it is smaller: by position, else by index. Ties go to the lower
/// index.
Neighbourhoods nearest_neighbours(const ChannelTable& table, std::size_t count);

/// The `count` nearest, and all others that are as near as the farthest of them. On a regular layout these
/// lie symmetrically around the channel.
Neighbourhoods nearest_with_ties(const ChannelTable& table, std::size_t count);

/// The table with every electrode usable that can have neighbours: those with a position, or all if positions
/// do not count.
ChannelTable with_unusable_sites(ChannelTable table);

/// The median distance from a usable electrode to the nearest other one of its group. 0 without positions.
double pitch_um(const ChannelTable& table);

/// Those at most `radius_um` away. Without positions: the whole group if groups were given, else the channel
/// alone. A radius of 0 is always the channel alone.
Neighbourhoods neighbours_within(const ChannelTable& table, double radius_um);

/// Each channel by itself, whatever its kind.
Neighbourhoods each_alone(std::size_t channels);

/// Every usable electrode, whatever its group.
Neighbourhoods all_neighbours(const ChannelTable& table);

}  // namespace dsp
