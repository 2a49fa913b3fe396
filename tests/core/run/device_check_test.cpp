#include "core/run/check/device_check.h"

#include "core/run/check/choose_device.h"
#include "core/run/check/verdict.h"
#include "tests/core/run/own_cache.h"

namespace dsp {
namespace {

/// Runs the kernels' CPU code, but leaves out every launch of one kernel.
class ForgetfulDevice final : public Device {
 public:
  ForgetfulDevice(const DeviceInfo& info, std::string_view forgotten)
      : Device(info, 1), forgotten_(forgotten) {}
  ~ForgetfulDevice() override { close(); }

  static DeviceInfo description() {
    DeviceInfo info = survey(Backend::cpu).device(0);
    info.name = "a new GPU";
    info.is_known = false;
    return info;
  }

 private:
  struct Storage final : Memory {
    Storage(Device& device, Space space, std::size_t size) : Memory(device, space, size), content(size) {
      place(reinterpret_cast<std::uintptr_t>(content.data()), content.data());
    }
    std::vector<std::byte> content;
  };

  struct Queue final : Stream {
    explicit Queue(ForgetfulDevice& device) : Stream(device), forgotten(device.forgotten_) {}

    void enqueue_copy(const Bytes& from, const Bytes& to) override {
      std::memcpy(start_of(to), start_of(from), from.size());
    }
    void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
      std::fill_n(start_of(to), to.size(), word);
    }
    void enqueue_launch(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                        std::span<const Use> /*uses*/) override {
      if (kernel.info.name != forgotten) kernel.info.on_cpu(arguments.data(), cpu_tiles(grid, 1).front());
    }
    void enqueue_wait(Stream& /*other*/, std::uint64_t /*timeline_value*/) override {}
    void submit(std::uint64_t /*timeline_value*/) override {}
    bool is_done(std::uint64_t /*timeline_value*/) override { return true; }
    void await(std::uint64_t /*timeline_value*/) override {}

    template <class T>
    static T* start_of(const Buffer<T>& buffer) {
      return reinterpret_cast<T*>(buffer.memory()->address() + buffer.offset_bytes());
    }

    std::string_view forgotten;
  };

  std::unique_ptr<Stream> make_stream(StreamRole /*role*/) override { return std::make_unique<Queue>(*this); }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<Storage>(*this, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel,
                                            const kernels::GpuCode& /*code*/, std::uint32_t group) override {
    return std::make_unique<LoadedKernel>(kernel, group);
  }

  std::string_view forgotten_;
};

std::shared_ptr<Device> device_without(std::string_view kernel) {
  return std::make_shared<ForgetfulDevice>(ForgetfulDevice::description(), kernel);
}

TEST(ShortCheck, NoticesEachKernelThatDoesNothing) {
  const auto sound = device_without("");
  std::map<std::string, std::vector<CheckCase>> cases_of;
  for (const CheckCase& work : check_cases(sound->limits())) {
    if (!work.is_short) continue;
    const CaseResult result = run_case(work, *sound);
    EXPECT_EQ(result.problem, "") << work.name;
    for (const std::string& variant : result.kernels)
      cases_of[variant.substr(0, variant.find('/'))].push_back(work);
  }
  for (const kernels::KernelInfo& kernel : kernels::all_kernels()) {
    const auto fails = [&](const CheckCase& work) {
      return !run_case(work, *device_without(kernel.name)).problem.empty();
    };
    EXPECT_TRUE(std::ranges::any_of(cases_of[std::string(kernel.name)], fails)) << kernel.name;
  }
}

class Trust : public testing::Test {
 protected:
  /// Returns how often the device was opened: once for a check, and once for use.
  int opens(std::string_view forgotten = "") {
    int count = 0;
    const auto open = [&] {
      ++count;
      return device_without(forgotten);
    };
    open_trusted(info, open, {});
    return count;
  }

  void remember(const std::string& problem) const {
    Verdict verdict(info);
    verdict.claim();
    verdict.remember(problem);
  }

  static std::shared_ptr<Device> crash() { std::_Exit(3); }

  test::OwnCache cache;
  DeviceInfo info = ForgetfulDevice::description();
};

TEST_F(Trust, APassIsRememberedUntilTheDriverChanges) {
  EXPECT_EQ(opens(), 2);
  EXPECT_EQ(opens(), 1);
  info.driver = "the next version";
  EXPECT_EQ(opens(), 2);
}

TEST_F(Trust, AFailureIsRememberedWithItsReason) {
  const auto refusal = test::refuses("failed its check (copies and fills: samples[");
  EXPECT_THAT([&] { opens("stream_copy"); }, refusal);
  EXPECT_THAT([&] { opens(); }, refusal);
}

TEST_F(Trust, AKnownKindOfGpuIsRefusedOnceItHasFailed) {
  info.is_known = info.limits.is_gpu = true;
  EXPECT_EQ(opens(), 1);
  EXPECT_THAT(cache.names(), testing::IsEmpty());
  remember("its sums are wrong");
  EXPECT_THAT([&] { opens(); }, test::refuses("its sums are wrong"));
  remember("");
  EXPECT_EQ(opens(), 1);
}

TEST_F(Trust, ACheckThatWasInterruptedOnceIsTriedAgain) {
  EXPECT_EXIT(open_trusted(info, crash, {}), testing::ExitedWithCode(3), "");
  EXPECT_EQ(opens(), 2);
}

TEST_F(Trust, ACheckThatKillsTwoProgramsIsNotTriedAgain) {
  EXPECT_EXIT(open_trusted(info, crash, {}), testing::ExitedWithCode(3), "");
  EXPECT_EXIT(open_trusted(info, crash, {}), testing::ExitedWithCode(3), "");
  EXPECT_THAT([&] { opens(); }, test::refuses("ended during the check"));
}

TEST_F(Trust, ADeviceThatIsBusyIsCheckedTheNextTime) {
  const auto busy = []() -> std::shared_ptr<Device> { fail(ErrorCode::device, "it is in use"); };
  EXPECT_THAT([&] { open_trusted(info, busy, {}); }, test::refuses("it is in use"));
  EXPECT_EQ(opens(), 2);
}

TEST_F(Trust, ADamagedVerdictOrAMissingCacheMeansANewCheck) {
  remember("");
  for (const auto& file : std::filesystem::directory_iterator(cache / "gst-dsp"))
    std::filesystem::resize_file(file, file.file_size() - 3);
  EXPECT_FALSE(Verdict(info).problem());

  setenv("XDG_CACHE_HOME", cache.write("a file", "").c_str(), 1);
  EXPECT_EQ(opens(), 2);
  EXPECT_FALSE(Verdict(info).problem());
}

}  // namespace
}  // namespace dsp
