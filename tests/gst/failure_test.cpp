// Tests how elements fail when the device runs out of memory or is lost, at any point of a stream.
#include <gmock/gmock.h>

#include <atomic>

#include "gst/dsp/context.h"
#include "tests/core/io/scratch.h"
#include "tests/gst/harness/pipeline.h"

namespace dsp::gst::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

/// Fails from a chosen step on. It counts as a GPU and has memory that the host cannot see, but runs no
/// kernel.
class FailingDevice final : public Device {
 public:
  FailingDevice(ErrorCode code, int steps)
      : Device({.backend = Backend::vulkan, .name = "a failing device", .limits = limits_of_a_gpu}, 1),
        code_(code),
        steps_left_(steps) {}
  ~FailingDevice() override { close(); }

  [[nodiscard]] bool has_failed() const { return steps_left_ < 0; }

 private:
  static constexpr DeviceLimits limits_of_a_gpu{true,  32,   1024,    65535,   65535,
                                                49152, 4096, 1 << 30, 1 << 30, 1 << 20};

  struct Zeros final : Memory {
    Zeros(Device& device, Space space, std::size_t size) : Memory(device, space, size), storage(size) {
      place(reinterpret_cast<std::uintptr_t>(storage.data()),
            space == Space::host ? storage.data() : nullptr);
    }
    std::vector<std::byte> storage;
  };

  /// As on a real GPU, the loss shows only when work is submitted or waited for.
  struct Idle final : Stream {
    explicit Idle(FailingDevice& device) : Stream(device), owner(device) {}
    void enqueue_copy(const Bytes& /*from*/, const Bytes& /*to*/) override {}
    void enqueue_fill(const Buffer<std::uint32_t>& /*to*/, std::uint32_t /*word*/) override {}
    void enqueue_launch(const LoadedKernel& /*kernel*/, std::span<const std::byte> /*arguments*/,
                        const Grid& /*grid*/, std::span<const Use> /*uses*/) override {}
    void enqueue_wait(Stream& /*other*/, std::uint64_t /*timeline_value*/) override {}
    void submit(std::uint64_t /*timeline_value*/) override { owner.step(ErrorCode::device); }
    bool is_done(std::uint64_t /*timeline_value*/) override { return false; }
    void await(std::uint64_t /*timeline_value*/) override { owner.step(ErrorCode::device); }
    FailingDevice& owner;
  };

  void step(ErrorCode kind) {
    if (kind == code_ && --steps_left_ < 0) fail(kind, "{} has failed", info().name);
  }

  std::unique_ptr<Stream> make_stream(StreamRole /*role*/) override { return std::make_unique<Idle>(*this); }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    step(ErrorCode::memory);
    return std::make_unique<Zeros>(*this, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel,
                                            const kernels::GpuCode& /*code*/, std::uint32_t group) override {
    return std::make_unique<LoadedKernel>(kernel, group);
  }

  ErrorCode code_;
  std::atomic<int> steps_left_;
};

constexpr const char* brief_source = "dsptestsrc channels=4 duration=0.02 block-frames=200";

/// Moves the failure through every step of the pipeline, until there is one run that it does not reach.
void expect_clean_errors(ErrorCode code, const std::string& description) {
  for (int steps = 0;; ++steps) {
    SCOPED_TRACE(fmt::format("{} after {} steps", description, steps));
    auto device = std::make_shared<FailingDevice>(code, steps);
    const std::weak_ptr<Device> watcher = device;
    bool was_reached = false;
    {
      const dsp::test::Scratch scratch;
      Pipeline pipeline(fmt::format(fmt::runtime(description), (scratch / "out.npy").string()),
                        new_context(device).get());
      const std::string error = pipeline.error();
      was_reached = device->has_failed();
      ASSERT_THAT(error, MatchesRegex(was_reached ? "dsp[a-z]+[0-9]+: a failing device has failed" : ""));
    }
    device.reset();
    ASSERT_TRUE(watcher.expired()) << "something keeps the device alive";
    if (!was_reached) {
      EXPECT_GT(steps, 0);
      return;
    }
  }
}

class AFailingDevice : public testing::TestWithParam<ErrorCode> {};
INSTANTIATE_TEST_SUITE_P(, AFailingDevice, testing::Values(ErrorCode::memory, ErrorCode::device),
                         [](const auto& trial) {
                           return trial.param == ErrorCode::memory ? "out_of_memory" : "lost";
                         });

TEST_P(AFailingDevice, EndsTheSpikeChainWithAnError) {
  expect_clean_errors(
      GetParam(), std::string(brief_source) +
                      " ! dspphaseshift ! dspiir highpass=3000 zero-phase=true ! dspreference ! dspwhiten "
                      "calibration=0.01 ! dspdetect calibration=0.01 ! dspeventsink location={}");
}

TEST_P(AFailingDevice, EndsOurFileSinkWithAnError) {
  expect_clean_errors(GetParam(), std::string(brief_source) + " ! dspfilesink location={}");
}

TEST_P(AFailingDevice, IsReportedEvenIfOnlyAStockElementsMapMeetsIt) {
  // The probe stands for a stock element that ignores a map which failed.
  for (int steps = 0; steps < 20; ++steps) {
    const auto device = std::make_shared<FailingDevice>(GetParam(), steps);
    Pipeline pipeline(std::string(brief_source) + " ! dspupload ! fakesink name=end",
                      new_context(device).get());
    const GstPadProbeCallback look = [](GstPad*, GstPadProbeInfo* passing, gpointer) {
      GstMemory* memory = gst_buffer_peek_memory(GST_BUFFER(passing->data), 0);
      if (GstMapInfo map; gst_memory_map(memory, &map, GST_MAP_READ)) gst_memory_unmap(memory, &map);
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(own(gst_element_get_static_pad(pipeline["end"], "sink")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, look, nullptr, nullptr);
    const std::string error = pipeline.error();
    EXPECT_EQ(error.ends_with("a failing device has failed"), device->has_failed()) << steps << ": " << error;
  }
}

TEST_P(AFailingDevice, DoesNotReachTheNextRunOrTheNextPipeline) {
  const std::string description = std::string(brief_source) + " ! dspiir lowpass=1000 ! fakesink";
  Pipeline pipeline(description);
  gst_element_set_context(
      pipeline.get(), share(new_context(std::make_shared<FailingDevice>(GetParam(), 2)).get(), false).get());
  ASSERT_THAT(pipeline.error(), HasSubstr("has failed"));
  EXPECT_TRUE(Pipeline(description).play());
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  EXPECT_TRUE(pipeline.play());
}

}  // namespace
}  // namespace dsp::gst::test
