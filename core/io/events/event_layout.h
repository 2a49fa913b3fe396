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
    /// For NumPy's "<U12": an array of 12 code points, which is padded with zeros.
    bool is_text = false;

    /// The field's value in a packed record. That of an array is its first number.
    [[nodiscard]] double number_in(const std::byte* record) const {
      return type.number_at(record + offset, 0);
    }
    /// In UTF-8.
    [[nodiscard]] std::string text_in(const std::byte* record) const;
    /// As in `fields`, without the shape of an array of numbers: "<f4" or "<U12".
    [[nodiscard]] std::string type_name() const;
  };

  /// Throws unless `text` is a layout that starts with the frame.
  explicit EventLayout(std::string_view text);

  /// Null if there is no such field.
  [[nodiscard]] const Field* find(std::string_view name) const;

  std::vector<Field> fields;
  std::size_t record_bytes = 0;
};

}  // namespace dsp
