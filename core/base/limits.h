// The sizes beyond which input is refused, at once and by name.
#pragma once

#include <cstddef>

namespace dsp::limits {

inline constexpr std::size_t channels = 65536;
/// Of a signal that elements make, such as spectra.
inline constexpr std::size_t derived_channels = std::size_t{1} << 20;
/// Kernels index with 32 bits, and one more bit is headroom for rounding up to whole groups.
inline constexpr std::size_t buffer_elements = (std::size_t{1} << 31) - 1;
inline constexpr int iir_order = 32;
inline constexpr int fir_taps = 65536;
inline constexpr std::size_t parameter_file_bytes = std::size_t{256} << 20;
inline constexpr std::size_t packet_bytes = std::size_t{256} << 20;
inline constexpr std::size_t held_bytes = std::size_t{4} << 30;

}  // namespace dsp::limits
