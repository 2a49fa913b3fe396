// The host code of CUDA and HIP, on stand-ins for their libraries.
#include <gmock/gmock.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/base/os/shared_library.h"
#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "kernels/copy/set_words.k"
#include "kernels/spatial/mix_channels.k"
#include "tests/core/device/on_each_backend.h"
#include "tests/core/device/stand_ins/machine.h"

namespace dsp {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = Buffer<std::uint32_t>;

/// Each test has two GPUs and uses the second, which is not a thread's current one.
class OnStandIn : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    const bool is_cuda = GetParam() == Backend::cuda;
    const auto file = std::filesystem::read_symlink("/proc/self/exe")
                          .replace_filename(is_cuda ? "libcuda.so.1" : "libamdhip64.so.7");
    if (!std::filesystem::exists(file)) GTEST_SKIP() << "this build lacks that back end, or its header";
    if (!is_cuda && amd_gpu.empty()) GTEST_SKIP() << "this build has HIP code for no architecture";
    const os::SharedLibrary library(file.c_str(), os::SharedLibrary::Binding::now);
    ASSERT_TRUE(library.is_open()) << library.problem();
    machine_ = reinterpret_cast<decltype(&stand_in_machine)>(library.symbol("stand_in_machine"))();
    machine_->on_launch = [this](const stand_in::Launch& launch) {
      launch_ = launch;
      std::memcpy(&first_arguments_, launch.arguments, sizeof first_arguments_);
    };
    current_before_ = machine_->current();
    setenv("STAND_IN_CUDA_GPUS", "75 75", 1);
    setenv("STAND_IN_HIP_GPUS", (amd_gpu + " " + amd_gpu + ":sramecc+:xnack-").c_str(), 1);
    device_ = open(1);
  }

  void TearDown() override {
    if (machine_ == nullptr) return;
    device_.reset();
    machine_->fate = stand_in::success;
    EXPECT_EQ(machine_->things_alive(), 0);
    EXPECT_EQ(machine_->current(), current_before_);
  }

  static std::shared_ptr<Device> open(int index) { return open_device({GetParam(), index, 1}); }

  static inline const std::string amd_gpu = DSP_BUILT_AMD_GPU;
  stand_in::Machine* machine_ = nullptr;
  int current_before_ = 0;
  std::shared_ptr<Device> device_;
  stand_in::Launch launch_{};
  kernels::SetWordsArgs first_arguments_{};
};
INSTANTIATE_TEST_SUITE_P(, OnStandIn, testing::Values(Backend::cuda, Backend::hip),
                         testing::PrintToStringParamName());

TEST_P(OnStandIn, DescribesTheGpu) {
  const DeviceInfo& info = device_->info();
  EXPECT_EQ(info.index, 1);
  EXPECT_EQ(info.is_known, GetParam() == Backend::cuda);
  EXPECT_TRUE(info.shares_addresses && info.is_asynchronous());
  EXPECT_EQ(info.limits.subgroup, 32);
  EXPECT_EQ(info.limits.shared_bytes, stand_in::shared_bytes);
  EXPECT_EQ(info.limits.memory_bytes, stand_in::memory_bytes);
  EXPECT_EQ(info.limits.busy_lanes, stand_in::processors * 640);
  EXPECT_EQ(info.limits.source_bytes, stand_in::memory_bytes / 128);
}

TEST_P(OnStandIn, DataPassesThroughThreeStreamsInOrder) {
  // Shorter copies would be left to a kernel. There are more rounds than events in a stream's ring.
  constexpr std::size_t size = 600'000, half = size / 2;
  const Words first(*device_, size), second(*device_, size);
  std::vector<std::uint32_t> values(size);
  for (std::uint32_t round = 0; round < 40; ++round) {
    values.front() = round + 1;
    write(device_->transfer_stream(), values, first);
    fill(device_->stream(0), first.view(half, half), round + 100);
    copy(device_->stream(1), first, second);
    const std::vector<std::uint32_t> result = download(device_->transfer_stream(), second);
    ASSERT_THAT((std::array{result.front(), result[half - 1], result[half], result.back()}),
                testing::ElementsAre(round + 1, 0, round + 100, round + 100));
  }
}

TEST_P(OnStandIn, ALaunchHasItsCodeItsSizeAndItsArguments) {
  const Words words(*device_, 1000);
  fill(device_->stream(), words, 7);
  EXPECT_EQ(launch_.code, GetParam() == Backend::cuda ? "compute_75" : amd_gpu);
  EXPECT_THAT((std::array{launch_.groups_x, launch_.groups_y, launch_.threads}),
              testing::ElementsAre(4, 1, 256));
  EXPECT_FALSE(launch_.starts_early);
  EXPECT_EQ(first_arguments_.count, 1000);
  EXPECT_EQ(first_arguments_.filling, 7);
}

TEST_P(OnStandIn, ALaunchMayHaveMoreThreadsThan32BitsCount) {
  constexpr std::size_t groups = 50'000'000;
  Launch(device_->stream())
      .run(KernelHandle(*device_, kernels::set_words), {}, Grid::group_per_row(groups, 1));
  EXPECT_GE(std::size_t{launch_.groups_x} * launch_.groups_y, groups);
}

TEST_P(OnStandIn, TakesAStreamOfItsOwnGpuAndNoOther) {
  const std::shared_ptr<Device> same = open(1), other = open(0);
  void* const handle = device_->stream().handle();
  EXPECT_EQ(same->stream(same->adopt_stream(handle)).handle(), handle);
  EXPECT_THAT([&] { other->adopt_stream(handle); }, ThrowsMessage<Error>(HasSubstr("of device 0")));
}

TEST_P(OnStandIn, ReportsMemoryThatRunsOut) {
  EXPECT_THAT([&] { device_->allocate(stand_in::memory_bytes, Space::device); },
              ThrowsMessage<Error>(HasSubstr("could not allocate 1024 MiB: out of memory")));
}

TEST_P(OnStandIn, ReportsALostGpuAndStillFreesEverything) {
  const Words words = zeros<std::uint32_t>(device_->stream(), 10);
  machine_->fate = 719;
  EXPECT_THAT([&] { device_->stream().finish(); },
              ThrowsMessage<Error>(HasSubstr("could not finish its work: error 719")));
}

TEST_P(OnStandIn, RefusesAKernelThatItCannotRun) {
  kernels::KernelInfo bare = kernels::set_words;
  bare.on_gpu = [] {
    static const kernels::GpuCode none{};
    return std::span(&none, 1);
  };
  EXPECT_THAT([&] { device_->load(bare, 0); }, ThrowsMessage<Error>(HasSubstr("set_words has no")));
  EXPECT_THAT([&] { device_->load(kernels::set_words, 0, 2048); },
              ThrowsMessage<Error>(HasSubstr("groups of 2048 threads")));
}

using OnCudaStandIn = OnStandIn;
INSTANTIATE_TEST_SUITE_P(, OnCudaStandIn, testing::Values(Backend::cuda), testing::PrintToStringParamName());

TEST_P(OnCudaStandIn, GpusAfterHopperOverlapLaunchesAndHaveTensorCode) {
  setenv("STAND_IN_CUDA_GPUS", "120 75", 1);
  const std::shared_ptr<Device> blackwell = open(0);
  Launch(blackwell->stream())
      .run(KernelHandle(*blackwell, kernels::mix_channels, 2), {}, Grid::group_per_row(1, 1));
  // The tensor cores need code for 8.0.
  EXPECT_THAT(launch_.code, testing::AnyOf("compute_90", "sm_120"));
  EXPECT_TRUE(launch_.starts_early);
}

}  // namespace
}  // namespace dsp
