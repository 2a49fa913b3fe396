// Gives a real Vulkan driver a kernel that adds where it should subtract. The linker sends the calls of
// `kernels::subtract_spikes_on_gpu` here.
#include "core/run/check/choose_device.h"
#include "core/run/programs/programs.h"
#include "tests/core/run/own_cache.h"

namespace dsp {

std::span<const kernels::GpuCode> right_code() asm("__real__ZN3dsp7kernels22subtract_spikes_on_gpuEv");
std::span<const kernels::GpuCode> chosen_code() asm("__wrap__ZN3dsp7kernels22subtract_spikes_on_gpuEv");

namespace {

std::vector<kernels::GpuCode> wrong_code;

std::vector<std::uint32_t> with_additions(std::span<const std::byte> spirv) {
  // Each instruction starts with its length in words and its opcode.
  constexpr std::uint32_t header_words = 5, op_f_add = 129, op_f_sub = 131;
  std::vector<std::uint32_t> words(spirv.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), spirv.data(), spirv.size());
  for (std::size_t at = header_words; at < words.size(); at += words[at] >> 16) {
    if ((words[at] & 0xffff) == op_f_sub) words[at] += op_f_add - op_f_sub;
  }
  return words;
}

class WrongKernel : public testing::Test {
 protected:
  void SetUp() override {
    const BackendSurvey found = survey(Backend::vulkan);
    if (!found.is_usable()) GTEST_SKIP() << found.problem;
    info = found.device(0);
    info.is_known = false;
    for (kernels::GpuCode code : right_code()) {
      code.spirv = std::as_bytes(std::span(modules.emplace_back(with_additions(code.spirv))));
      wrong_code.push_back(code);
    }
  }
  void TearDown() override { wrong_code.clear(); }

  test::OwnCache cache;
  DeviceInfo info;
  std::vector<std::vector<std::uint32_t>> modules;
};

TEST_F(WrongKernel, FailsTheShortCheck) {
  const auto open = [] { return open_device({Backend::vulkan}); };
  EXPECT_THAT([&] { open_trusted(info, open, {}); },
              test::refuses("failed its check (dspsort, matching and subtracting: residual["));
}

TEST_F(WrongKernel, IsNamedInTheReport) {
  if (std::getenv("DSP_FULL") == nullptr)
    GTEST_SKIP() << "it compiles every kernel again, so only the full tests run it";
  testing::internal::CaptureStdout();
  const bool has_passed = programs::check_devices(std::array{Backend::vulkan}, false);
  const std::string report = testing::internal::GetCapturedStdout();
  EXPECT_FALSE(has_passed);
  EXPECT_THAT(report,
              testing::ContainsRegex("FAILED\n +residual.* on the CPU\n +kernels: .*subtract_spikes/0"));
  EXPECT_THAT(report, testing::HasSubstr("dspphaseshift (37 channels): ok"));
}

}  // namespace

std::span<const kernels::GpuCode> chosen_code() { return wrong_code.empty() ? right_code() : wrong_code; }

}  // namespace dsp
