// Transposes planar samples (channel after channel) into interleaved ones (frame after frame). The readers of
// files call it directly, so it has CPU code only.
#pragma once

#include "kernels/runtime/cpu_only.h"
#include "kernels/runtime/portable.h"

namespace dsp::kernels {

/// A tile's rows are frames, and its columns channels.
struct InterleaveArgs {
  BytesIn x;
  BytesOut y;
  /// The bytes from one channel of `x` to the next, and from one frame of `y` to the next.
  std::size_t channel_step, frame_step;
  /// 1, 2, 3, 4 or 8.
  uint sample_bytes;
};

void interleave_on_cpu(const void* arguments, const Tile& tile);
inline constexpr Kernel<InterleaveArgs> interleave{
    {"interleave", 0, interleave_on_cpu, no_gpu_code<InterleaveArgs>}};

}  // namespace dsp::kernels
