// The host code of CUDA and HIP, on stand-ins for their libraries.
#include <gmock/gmock.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/base/os/shared_library.h"
#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/run/check/choose_device.h"
#include "kernels/copy/set_words.k"
#include "kernels/spatial/mix_channels.k"
#include "tests/core/device/on_each_backend.h"
#include "tests/core/device/stand_ins/machine.h"

namespace dsp {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = Buffer<std::uint32_t>;

/// Null if this build lacks that back end, or its header.
stand_in::Machine* load_stand_in(const char* name) {
  const auto file = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  if (!std::filesystem::exists(file)) return nullptr;
  const os::SharedLibrary library(file.c_str(), os::SharedLibrary::Binding::now);
  if (!library.is_open()) throw std::runtime_error(library.problem());
  return reinterpret_cast<decltype(&stand_in_machine)>(library.symbol("stand_in_machine"))();
}

/// Each test has two GPUs and uses the second, which is not a thread's current one. The other back ends have
/// none.
class OnStandIn : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    // Both are loaded at once, or else `auto` might open a real library.
    static const std::map<Backend, stand_in::Machine*> machines{
        {Backend::cuda, load_stand_in("libcuda.so.1")}, {Backend::hip, load_stand_in("libamdhip64.so.7")}};
    machine_ = machines.at(GetParam());
    if (machine_ == nullptr) GTEST_SKIP() << "this build lacks that back end, or its header";
    machine_->on_launch = [this](const stand_in::Launch& launch) {
      launch_ = launch;
      std::memcpy(&first_arguments_, launch.arguments, sizeof first_arguments_);
    };
    current_before_ = machine_->current();
    for (const char* name :
         {"STAND_IN_CUDA_GPUS", "STAND_IN_HIP_GPUS", "STAND_IN_CUDA_VERSION", "GST_DSP_BACKEND"})
      unsetenv(name);
    for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) setenv(name, "absent.json", 1);
    set_gpus(GetParam() == Backend::cuda ? "75 75" : "gfx1100 gfx90a:sramecc+:xnack-");
    device_ = open(1);
  }

  void TearDown() override {
    if (machine_ == nullptr) return;
    device_.reset();
    machine_->fate = stand_in::success;
    machine_->compiles_ptx = true;
    EXPECT_EQ(machine_->things_alive(), 0);
    EXPECT_EQ(machine_->current(), current_before_);
  }

  static std::shared_ptr<Device> open(int index) { return open_device({GetParam(), index, 1}); }
  static void set_gpus(const char* words) {
    setenv(GetParam() == Backend::cuda ? "STAND_IN_CUDA_GPUS" : "STAND_IN_HIP_GPUS", words, 1);
  }
  static void expect_refusal(int index, const std::string& reason) {
    EXPECT_THAT([&] { open(index); }, ThrowsMessage<Error>(HasSubstr(reason)));
  }

  /// What `auto` opens. Its messages are added to `said_`.
  DeviceInfo automatic(int index = 0) {
    const auto hear = [this](const std::string& words) { said_ += words + "\n"; };
    return choose_device({Backend::automatic, index, 1}, {.warn = hear, .inform = hear})->info();
  }

  std::string said_;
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
  EXPECT_EQ(info.limits.block_bytes, stand_in::memory_bytes / 128);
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
  EXPECT_EQ(launch_.code, GetParam() == Backend::cuda ? "compute_75" : "gfx90a");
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

TEST_P(OnStandIn, AnIndexPastTheLastGpuIsRefused) { expect_refusal(2, "device=2 does not exist"); }

TEST_P(OnStandIn, WithoutAGpuItSaysHowToCheckAndAutoGoesOn) {
  set_gpus("");
  expect_refusal(0, GetParam() == Backend::cuda ? "nvidia-smi" : "rocminfo");
  EXPECT_FALSE(survey(GetParam()).is_broken);
  EXPECT_EQ(automatic().backend, Backend::cpu);
}

TEST_P(OnStandIn, AutoPassesOverADriverThatDoesNotStart) {
  set_gpus("broken");
  expect_refusal(0, GetParam() == Backend::cuda ? "error 803" : "error 35");
  EXPECT_TRUE(survey(GetParam()).is_broken);
  EXPECT_EQ(automatic().backend, Backend::cpu);
  EXPECT_THAT(said_, HasSubstr(survey(GetParam()).problem));
}

using OnHipStandIn = OnStandIn;
INSTANTIATE_TEST_SUITE_P(, OnHipStandIn, testing::Values(Backend::hip), testing::PrintToStringParamName());

TEST_P(OnHipStandIn, EachGpuGetsTheCodeOfItsArchitecture) {
  const std::shared_ptr<Device> first = open(0);
  fill(first->stream(), Words(*first, 10), 7);
  EXPECT_EQ(launch_.code, "gfx1100");
  EXPECT_EQ(first->info().name, "Stand-in (gfx1100)");
  EXPECT_EQ(first->info().driver, "HIP 6.3.42134");
}

TEST_P(OnHipStandIn, AGpuWithoutCodeKeepsItsIndexAndSaysHowToBuildIt) {
  // The first name is the start of the second.
  set_gpus("gfx90 gfx90a");
  expect_refusal(0, "build with -Dhip_architectures=gfx90,");
  EXPECT_EQ(open(1)->info().name, "Stand-in (gfx90a)");
  set_gpus("gfx1036");
  EXPECT_EQ(automatic().backend, Backend::cpu);
  EXPECT_THAT(said_, HasSubstr("this build has no code for gfx1036"));
}

TEST_P(OnHipStandIn, AutoTriesItAfterCudaAndRefusesItSinceItComputesNothing) {
  // Without a cache, no verdict is read or kept.
  for (const char* name : {"XDG_CACHE_HOME", "HOME"}) unsetenv(name);
  set_gpus("gfx90a");
  setenv("STAND_IN_CUDA_GPUS", "75:taken", 1);
  machine_->on_launch = nullptr;
  EXPECT_EQ(automatic().backend, Backend::cpu);
  const std::string after_cuda = info_of(Backend::cuda).driver != nullptr ? "exclusive use.*" : "";
  EXPECT_THAT(said_, testing::ContainsRegex(after_cuda + "backend=hip device=0.: it has failed its check"));
}

using OnCudaStandIn = OnStandIn;
INSTANTIATE_TEST_SUITE_P(, OnCudaStandIn, testing::Values(Backend::cuda), testing::PrintToStringParamName());

TEST_P(OnCudaStandIn, AnOldGpuInFirstPlaceKeepsItsIndex) {
  set_gpus("61 86 90");
  expect_refusal(0, "its compute capability is 6.1");
  EXPECT_EQ(open(1)->info().name, "Stand-in 86");
  EXPECT_EQ(automatic(2).name, "Stand-in 90");
  EXPECT_EQ(automatic().name, "Stand-in 86");
  EXPECT_THAT(said_, HasSubstr("Stand-in 61 (backend=cuda device=0): its compute capability is 6.1"));
}

TEST_P(OnCudaStandIn, AutoPassesOverADriverOfAnEarlierMajorVersion) {
  setenv("STAND_IN_CUDA_VERSION", "11080", 1);
  expect_refusal(0, "install a newer driver");
  EXPECT_EQ(automatic().backend, Backend::cpu);
  EXPECT_THAT(said_, HasSubstr("the NVIDIA driver is for CUDA 11.8"));
}

TEST_P(OnCudaStandIn, AutoPassesOverADriverThatCannotCompileOurPtx) {
  machine_->compiles_ptx = false;
  EXPECT_EQ(automatic().backend, Backend::cpu);
  EXPECT_THAT(said_, HasSubstr("install a newer driver"));
}

TEST_P(OnCudaStandIn, AutoPassesOverGpusThatOthersHoldUnlessOneIsChosen) {
  set_gpus("75:taken 75:prohibited 80");
  EXPECT_EQ(automatic().index, 2);
  EXPECT_THAT(said_, HasSubstr("another process has exclusive use of CUDA device 0"));
  EXPECT_THAT(said_, HasSubstr("its compute mode is Prohibited"));
  set_gpus("75:taken 75:taken");
  EXPECT_EQ(automatic().backend, Backend::cpu);
  EXPECT_THAT([&] { automatic(1); }, ThrowsMessage<Error>(HasSubstr("exclusive use of CUDA device 1")));
}

TEST_P(OnCudaStandIn, GpusAfterHopperOverlapLaunchesAndHaveTensorCode) {
  set_gpus("120 75");
  const std::shared_ptr<Device> blackwell = open(0);
  Launch(blackwell->stream())
      .run(KernelHandle(*blackwell, kernels::mix_channels, 2), {}, Grid::group_per_row(1, 1));
  // The tensor cores need code for 8.0.
  EXPECT_THAT(launch_.code, testing::AnyOf("compute_90", "sm_120"));
  EXPECT_TRUE(launch_.starts_early);
}

}  // namespace
}  // namespace dsp
