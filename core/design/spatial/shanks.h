// Divides the usable electrodes into sets that see the same cells: shanks, tetrodes or single wires.
#pragma once

#include <cstdint>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

struct Shank {
  /// Ordered by y, and then by x.
  std::vector<std::uint32_t> channels;
  /// Whether its sites are so many and so close that drift along y can be measured.
  bool shows_drift = false;
};

/// Without positions, up to this many electrodes of a group count as one bundle of wires.
inline constexpr std::size_t max_bundle = 16;

/// Electrodes belong together if they have the same group, and no gap of more than 120 µm parts them. If
/// positions are missing, only the groups count, and one of more than `max_bundle` is an error.
std::vector<Shank> find_shanks(const ChannelTable& table);

}  // namespace dsp
