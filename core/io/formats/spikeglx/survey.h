// SpikeGLX's survey runs, which switch a probe from bank to bank within one file.
#pragma once

#include "core/io/formats/spikeglx/meta.h"
#include "core/io/recording.h"

namespace dsp::spikeglx {

struct SurveyedBank {
  std::size_t shank = 0, bank = 0;
  /// From when the amplifiers have settled until the next switch. The last ends at INT64_MAX.
  FrameSpan frames;
  /// Whether it is the bank that the header's maps describe.
  bool is_first = false;
};

/// Empty unless the file holds several banks. Throws if the times of the switches are damaged or missing.
std::vector<SurveyedBank> surveyed_banks(const Meta& meta);

}  // namespace dsp::spikeglx
