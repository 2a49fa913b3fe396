// Finds where one channel of a recording changes its level.
#pragma once

#include <optional>

#include "core/io/recording.h"
#include "core/run/align/pulses.h"

namespace dsp {

/// A channel's level is its digital word or, with a threshold, 1 above that and 0 below.
struct ScannedChannel {
  std::size_t index = 0;
  /// In the channel's unit.
  std::optional<double> threshold;
  /// The bits of the level that count.
  std::uint32_t mask = ~0U;
};

/// The bits that differ from the frame before, and the new level.
struct LevelChange {
  std::int64_t frame;
  std::uint32_t changed, level;
};

/// With a `stride` above 1, it reads only one frame in so many, and bisects where two differ. That may miss a
/// state that is shorter.
std::vector<LevelChange> level_changes(const Recording& recording, const ScannedChannel& channel,
                                       std::int64_t stride = 1);

std::vector<SyncEdge> edges_of_bit(const std::vector<LevelChange>& changes, int bit);

/// Midway between the low and the high values of frames from all over the recording, in the channel's unit.
double middle_level(const Recording& recording, std::size_t channel);

}  // namespace dsp
