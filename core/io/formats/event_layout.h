// The fields of a packed event record, parsed from text such as "frame:<i8,channel:<i4,waveform:<f4[60x12]".
// GStreamer's caps carry that text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/file/npy_header.h"

namespace dsp {

struct EventLayout {
  struct Field {
    std::string name;
    NpyType type;
    /// Empty for a single number.
    std::vector<std::size_t> shape;
    std::size_t offset = 0;
  };

  /// Throws unless `text` is a layout that starts with the frame.
  explicit EventLayout(std::string_view text);

  std::vector<Field> fields;
  std::size_t record_bytes = 0;
};

}  // namespace dsp
