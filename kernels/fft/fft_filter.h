// Overlap-save convolution in one launch, for a CPU: each thread takes a strip of segments through the
// transform, the product and the inverse, while the strip stays in its core's cache. A GPU has no memory of
// that size, and runs fft_edge.k and fft_pass.k instead.
//
// A real segment x of 2M frames becomes the polynomial with the M complex coefficients x[n] + i x[n + M],
// which is x modulo t^M - i. The product with a filter, modulo the same, is their negacyclic convolution. Its
// frames from taps - 1 on are those of the linear one.
//
// The transform is a tree of remainders. Node 1 is t^M - i, and the children 2n and 2n + 1 of a node
// t^m - c are t^(m/2) - sqrt(c) and t^(m/2) + sqrt(c). So all butterflies of a node have the same twiddles.
#pragma once

#include "kernels/fft/strips.h"
#include "kernels/runtime/cpu_only.h"

namespace dsp::kernels {

/// Grid: a row for each strip, and one column. A strip has up to `strip_width` neighbouring channels of a
/// segment, and several segments if there are few channels.
struct FftFilterArgs {
  /// The frames of `y`, with the `taps - 1` before them.
  FloatsIn x;
  FloatsOut y;
  /// For each node t^m - c below M: the real and imaginary parts of w, w^2 and w^3, where w^4 = c.
  FloatsIn twiddles;
  /// For each leaf, the filter's value there over M, as a real and an imaginary part. Unless `is_shared`,
  /// each part has `strip_width` lanes, and each group of channels has such a table.
  FloatsIn response;
  /// The length of `y`.
  uint frames;
  uint channels;
  uint taps;
  /// M, a power of two from 64 on.
  uint rows;
  uint is_shared;
};

inline constexpr std::size_t twiddles_in_node = 6;

/// How the lanes of the strips are shared out.
struct FftFilterLanes {
  explicit FftFilterLanes(std::size_t all)
      : channels(std::min<std::size_t>(all, strip_width)),
        segments(strip_width / channels),
        groups((all + channels - 1) / channels) {}

  /// In one strip.
  std::size_t channels, segments;
  /// The strips that lie side by side in a frame.
  std::size_t groups;
};

/// Whether a device convolves with this kernel.
inline bool fft_filter_plan(const DeviceLimits& device) { return !device.is_gpu; }

void fft_filter_on_cpu(const void* arguments, const Tile& tile);
inline constexpr Kernel<FftFilterArgs> fft_filter{
    {"fft_filter", 0, fft_filter_on_cpu, no_gpu_code<FftFilterArgs>}};

}  // namespace dsp::kernels
