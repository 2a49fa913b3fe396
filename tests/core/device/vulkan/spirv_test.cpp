#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <utility>
#include <vector>

#include "kernels/runtime/kernel.h"

namespace dsp::vulkan {
namespace {

/// The execution modes that have one operand, each with that operand. A module has a header of 5 words, and
/// then instructions, each of which starts with its length in words and its opcode.
std::vector<std::pair<std::uint32_t, std::uint32_t>> execution_modes(std::span<const std::byte> spirv) {
  constexpr std::uint32_t op_execution_mode = 16;
  std::vector<std::uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), spirv.size());
  std::vector<std::pair<std::uint32_t, std::uint32_t>> modes;
  for (std::size_t first = 5; first < words.size(); first += words[first] >> 16) {
    if (words[first] == (4U << 16 | op_execution_mode))
      modes.emplace_back(words[first + 2], words[first + 3]);
  }
  return modes;
}

// The drivers that run here keep infinities unasked, so no result would show that the request is missing.
TEST(Spirv, EveryKernelAsksTheDriverToKeepInfinitiesAndNans) {
  constexpr std::uint32_t signed_zero_inf_nan_preserve = 4461, float_bits = 32;
  ASSERT_FALSE(kernels::all_kernels().empty());
  for (const kernels::KernelInfo& kernel : kernels::all_kernels()) {
    for (const kernels::GpuCode& code : kernel.on_gpu()) {
      EXPECT_THAT(execution_modes(code.spirv),
                  testing::Contains(std::pair{signed_zero_inf_nan_preserve, float_bits}))
          << kernel.name << '/' << code.variant;
    }
  }
}

}  // namespace
}  // namespace dsp::vulkan
