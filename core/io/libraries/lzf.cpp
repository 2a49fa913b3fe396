#include "core/io/libraries/lzf.h"

#include <algorithm>

namespace dsp {

// A token's top three bits are 0 for 1 to 32 literal bytes. Otherwise they give the length of a copy of
// earlier output, less 2, where 7 means that the next byte adds to it. 13 bits then give its distance,
// less 1.
std::optional<std::size_t> decompress_lzf(std::span<const unsigned char> packed, unsigned char* to) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < packed.size();) {
    const std::size_t token = packed[at++], kind = token >> 5;
    const std::size_t operands = kind == 0 ? token + 1 : kind == 7 ? 2 : 1;
    if (operands > packed.size() - at) return std::nullopt;
    std::size_t length = operands;
    if (kind == 0) {
      if (to) std::copy_n(&packed[at], length, to + size);
    } else {
      length = kind + 2 + (kind == 7 ? packed[at] : 0);
      const std::size_t distance = token % 32 * 256 + packed[at + operands - 1] + 1;
      if (distance > size) return std::nullopt;
      // A copy may overlap its own output, which repeats it.
      for (std::size_t index = size; to && index < size + length; ++index) to[index] = to[index - distance];
    }
    at += operands;
    size += length;
  }
  return size;
}

}  // namespace dsp
