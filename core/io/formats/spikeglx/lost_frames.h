// Where samples are lost on their way from the probe, SpikeGLX writes zeros and sets bit 11 of the sync word.
// Against a channel's offset such zeros are steps, which a filter turns into spikes.
#pragma once

#include "core/base/logger.h"
#include "core/io/recording.h"

namespace dsp::spikeglx {

/// The columns of a sync word and of the electrodes that it speaks for: all, or one shank of a quad base.
struct SyncWord {
  std::size_t column, first, count;
};

/// Counts the lost frames in a warning and, if it `fills`, repeats the last good frame of the run in them, or
/// at a run's start its first good one. A marked frame that holds more than zeros, as after CatGT, stays.
std::unique_ptr<Recording> watch_for_lost_frames(std::unique_ptr<Recording> stored,
                                                 std::vector<SyncWord> words, bool fills,
                                                 const Logger& logger);

}  // namespace dsp::spikeglx
