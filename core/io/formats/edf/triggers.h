// Turns the counts of an EDF file's trigger channels into their codes. Unlike BDF, EDF scales a trigger like
// any other signal, so that the codes 0 to 255 may be spread over all 65536 counts.
#pragma once

#include "core/io/recording.h"

namespace dsp {

struct ScaledTrigger {
  std::size_t column;
  /// The code is `count * gain + offset`.
  double gain, offset;
};

/// Wraps a recording of int16. Each trigger's column then holds the low 16 bits of its code.
std::unique_ptr<Recording> decode_triggers(std::unique_ptr<Recording> stored,
                                           std::vector<ScaledTrigger> triggers);

}  // namespace dsp
