#include "core/device/cuda_hip/runtime.h"

#include <array>

#include "core/base/error.h"
#include "core/device/driver.h"

namespace dsp::cuda_hip {

void Runtime::check(Status status, std::string_view action) const {
  if (status == success) return;
  if (status == out_of_memory) {
    fail(ErrorCode::memory, "{} could not {}: out of memory; use smaller blocks or a shorter calibration",
         name, action);
  }
  fail(ErrorCode::device, "{} could not {}: {}", name, action, explain(status));
}

std::uint32_t Runtime::attribute(int which, int gpu) const {
  int value = 0;
  check(get_attribute(&value, which, gpu), "describe the GPU");
  return static_cast<std::uint32_t>(value);
}

DeviceInfo Runtime::describe(int gpu) const {
  std::array<char, 256> text{};
  std::size_t memory = 0;
  check(get_name(text.data(), text.size(), gpu), "describe the GPU");
  check(get_memory(&memory, gpu), "describe the GPU");
  return {
      .name = text.data(),
      .limits = {.allocation_bytes = memory, .memory_bytes = memory, .block_bytes = gpu_block_bytes(memory)}};
}

}  // namespace dsp::cuda_hip
