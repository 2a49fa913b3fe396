// Limits on the size of input. Input beyond one is refused at once, with an error that names the limit.
#pragma once

#include <cstddef>

namespace dsp::limits {

inline constexpr std::size_t channels = 65536;
/// The limit for signals that elements produce, such as spectra, which have a channel for each bin, and for
/// the files that we write of them.
inline constexpr std::size_t derived_channels = std::size_t{1} << 20;
/// Kernels use 32-bit indices. The top bit stays free, so that a count can be rounded up to whole workgroups.
inline constexpr std::size_t buffer_elements = (std::size_t{1} << 31) - 1;
inline constexpr int iir_order = 32;
inline constexpr int fir_taps = 65536;
/// The outputs of a decoder with feedback, whose work grows with their square.
inline constexpr std::size_t feedback_outputs = 512;
inline constexpr std::size_t parameter_file_bytes = std::size_t{256} << 20;
inline constexpr std::size_t packet_bytes = std::size_t{256} << 20;
inline constexpr std::size_t held_bytes = std::size_t{4} << 30;

}  // namespace dsp::limits
