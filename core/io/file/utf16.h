// Decodes the little-endian UTF-16 in binary headers.
#pragma once

#include "core/base/text.h"

namespace dsp {

/// Gives UTF-8, up to the first character of 0. Half a surrogate pair becomes U+FFFD.
inline std::string text_of_utf16(std::string_view bytes) {
  std::u32string points;
  for (std::size_t index = 0; index + 1 < bytes.size(); index += 2) {
    const char32_t unit =
        static_cast<std::uint8_t>(bytes[index]) | static_cast<std::uint8_t>(bytes[index + 1]) << 8;
    if (unit == 0) break;
    if (unit >> 10 == 0x37 && !points.empty() && points.back() >> 10 == 0x36) {
      points.back() = 0x10000 + ((points.back() & 0x3FF) << 10) + (unit & 0x3FF);
    } else {
      points.push_back(unit);
    }
  }
  return utf8(points);
}

}  // namespace dsp
