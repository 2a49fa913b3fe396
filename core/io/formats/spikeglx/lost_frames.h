// Detects and fills lost frames. When samples from a probe or a OneBox are lost, SpikeGLX writes zeros and
// sets bit 11 of the sync word. On a channel with an offset those zeros are a step, which a filter turns into
// a false spike.
#pragma once

#include "core/base/logger.h"
#include "core/io/recording.h"

namespace dsp::spikeglx {

/// The column of a sync word, and the columns that it covers: all, or one shank of a quad
/// base.
struct SyncWord {
  std::size_t column, first, count;
};

/// Wraps a recording, and counts its lost frames in a warning. With `fills`, each is replaced by the last
/// good frame of its segment or, at a segment's start, by the first good one. A marked frame that is not all
/// zeros, as after CatGT, is left alone.
std::unique_ptr<Recording> watch_for_lost_frames(std::unique_ptr<Recording> stored,
                                                 std::vector<SyncWord> words, bool fills,
                                                 const Logger& logger);

}  // namespace dsp::spikeglx
