#include "core/signal/sample_format.h"

#include <cmath>

namespace dsp {

double SampleTraits::full_scale() const {
  return is_float ? 1 : std::ldexp(1.0, static_cast<int>(8 * bytes - 1));
}

const SampleTraits& traits(SampleFormat format) {
  static constexpr std::array<SampleTraits, sample_formats.size()> table{{
      {"S8", 1, false, true},
      {"U8", 1, false, false},
      {"S16LE", 2, false, true},
      {"U16LE", 2, false, false},
      {"S24LE", 3, false, true},
      {"S32LE", 4, false, true},
      {"F32LE", 4, true, true},
      {"F64LE", 8, true, true},
  }};
  return table.at(static_cast<std::size_t>(format));
}

std::optional<SampleFormat> sample_format_named(std::string_view name) {
  for (const SampleFormat format : sample_formats) {
    if (traits(format).name == name) return format;
  }
  return std::nullopt;
}

}  // namespace dsp
