// For a kernel that has no NAME.k, because only a CPU runs it.
#pragma once

#include "kernels/runtime/kernel.h"

namespace dsp::kernels {

/// Its `on_gpu`: the general variant, without code.
inline std::span<const GpuCode> no_gpu_code() {
  static constexpr GpuCode none{};
  return {&none, 1};
}

}  // namespace dsp::kernels
