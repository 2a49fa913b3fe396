// The little-endian sample types that host memory and files may hold.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace dsp {

/// The values are public as a GStreamer enumeration, so new ones go last. 24-bit samples take three bytes.
enum class SampleFormat { s8, u8, s16, u16, s24, s32, f32, f64 };

inline constexpr std::array sample_formats{SampleFormat::s8,  SampleFormat::u8,  SampleFormat::s16,
                                           SampleFormat::u16, SampleFormat::s24, SampleFormat::s32,
                                           SampleFormat::f32, SampleFormat::f64};

struct SampleTraits {
  std::string_view name;  ///< As in audio caps: "S16LE".
  std::size_t bytes;
  bool is_float;
  bool is_signed;

  /// The integer value that stands for 1.0 in audio.
  [[nodiscard]] double full_scale() const;
  /// The count that means 0 unless told otherwise: mid-range if unsigned.
  [[nodiscard]] double natural_zero() const { return is_signed ? 0 : full_scale(); }
};

const SampleTraits& traits(SampleFormat format);
std::optional<SampleFormat> sample_format_named(std::string_view name);

}  // namespace dsp
