// For a kernel that has no NAME.k, because only a CPU runs it.
#pragma once

#include "kernels/runtime/kernel.h"

namespace dsp::kernels {

/// Its `on_gpu`: the general variant, without code. A device knows a kernel by that variant's address, so
/// each kernel has its own.
template <class Arguments>
std::span<const GpuCode> no_gpu_code() {
  static constexpr GpuCode none{};
  return {&none, 1};
}

}  // namespace dsp::kernels
