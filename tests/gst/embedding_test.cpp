// Tests the C library as a program with its own GPU code would use it. The test opens the device a second
// time to stand in for that program.
#include <gmock/gmock.h>

#include <numeric>

#include "core/device/transfers.h"
#include "gst/dsp/dsp.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Embedding : public OnEachContext {
 protected:
  static constexpr std::size_t samples = 6000;

  void SetUp() override {
    OnEachContext::SetUp();
    if (IsSkipped()) return;
    application_ = open_device({GetParam()});
    const auto share =
        GetParam() == Backend::hip ? gst_dsp_context_new_for_hip_stream : gst_dsp_context_new_for_cuda_stream;
    shared_ = own_stream() ? own(share(context(), own_stream(), nullptr)) : retain(context());
  }

  /// The stream must outlive the device that adopted it, and the fixture's device lives on.
  void TearDown() override {
    static auto* const kept = new std::vector<std::shared_ptr<Device>>;
    if (application_ && own_stream()) kept->push_back(application_);
  }

  [[nodiscard]] void* own_stream() const { return application_->stream().handle(); }
  [[nodiscard]] bool lends_memory() const { return application_->info().shares_addresses; }
  Buffer<float> view(const GstDspDeviceMap& map) {
    return {application_->adopt(map.address, map.size, nullptr), 0, map.size / sizeof(float)};
  }

  std::shared_ptr<Device> application_;
  Owned<GstDspContext> shared_;
  GError* error_ = nullptr;
};
DSP_ON_EACH_BACKEND(Embedding);

TEST_P(Embedding, TheApplicationsMemoryIsReadInPlaceAndOursIsLentWithNoTransfer) {
  Stream& stream = application_->stream();
  std::vector<float> ramp(samples);
  std::iota(ramp.begin(), ramp.end(), 0);
  Harness harness("dspmath factor=2", shared_.get());
  harness.announce("audio/x-raw,format=F32LE,layout=interleaved,channels=3,rate=1000");
  const Buffer<float> theirs(*application_, samples);
  int releases = 0;
  const auto wrap = [&] {
    return own(gst_dsp_buffer_new_wrapped_device(
        shared_.get(), theirs.memory()->address(), theirs.bytes(), &releases,
        [](gpointer count) { ++*static_cast<int*>(count); }, &error_));
  };
  if (!lends_memory()) {
    EXPECT_FALSE(wrap());
    EXPECT_THAT(own(error_)->message, HasSubstr("use pinned memory"));
    EXPECT_EQ(releases, 1);
    return;
  }
  harness.push(buffer_of(ramp));

  // The recorder downloads all that reaches it, so this block is caught before that.
  Owned<GstBuffer> result;
  const GstPadProbeCallback divert = [](GstPad*, GstPadProbeInfo* passing, gpointer kept) {
    *static_cast<Owned<GstBuffer>*>(kept) = retain(GST_BUFFER(passing->data));
    return GST_PAD_PROBE_DROP;
  };
  gst_pad_add_probe(own(gst_pad_get_peer(harness.get()->sinkpad)).get(), GST_PAD_PROBE_TYPE_BUFFER, divert,
                    &result, nullptr);
  const auto transfers = [&] {
    return count_of(shared_.get(), "uploaded-bytes") + count_of(shared_.get(), "downloaded-bytes");
  };
  const std::uint64_t before = transfers();
  write(stream, ramp, theirs);
  ASSERT_EQ(harness.push(wrap()), GST_FLOW_OK);
  EXPECT_EQ(releases, 1);
  fill(stream, theirs, -1.0F);

  GstDspDeviceMap map;
  ASSERT_TRUE(gst_dsp_buffer_map_device(result.get(), shared_.get(), GST_MAP_READ, &map, nullptr));
  const std::vector<float> doubled = download(stream, view(map));
  gst_dsp_buffer_unmap_device(result.get(), &map);
  for (float& value : ramp) value *= 2;
  EXPECT_TRUE(doubled == ramp);
  // Only the count of samples that were not finite is fetched.
  EXPECT_LT(transfers() - before, 100);
}

TEST_P(Embedding, ABufferWrittenOnTheDeviceReadsRightAndASharedOneIsRefused) {
  const auto buffer = own(gst_dsp_buffer_new_device(shared_.get(), samples * sizeof(float), nullptr));
  GstDspDeviceMap map;
  if (!lends_memory()) {
    EXPECT_FALSE(gst_dsp_buffer_map_device(buffer.get(), shared_.get(), GST_MAP_WRITE, &map, &error_));
    EXPECT_THAT(own(error_)->message, HasSubstr("gst_buffer_map"));
    return;
  }
  ASSERT_TRUE(gst_dsp_buffer_map_device(buffer.get(), shared_.get(), GST_MAP_WRITE, &map, nullptr));
  const Buffer<float> lent = view(map);
  fill(application_->stream(), lent, 7.0F);
  gst_dsp_buffer_unmap_device(buffer.get(), &map);
  EXPECT_TRUE(std::ranges::equal(Mapped(buffer.get()).bytes(),
                                 std::as_bytes(std::span(std::vector(samples, 7.0F).data(), samples))));

  const auto copy = own(gst_buffer_copy(buffer.get()));
  EXPECT_FALSE(gst_dsp_buffer_map_device(copy.get(), shared_.get(), GST_MAP_WRITE, &map, &error_));
  EXPECT_THAT(own(error_)->message, HasSubstr("shared"));
}

TEST_P(Embedding, CudaAndHipTakeAndGiveOnlyTheirOwnKindOfStream) {
  for (const auto& [kind, give, take] :
       {std::tuple{Backend::cuda, &gst_dsp_context_get_cuda_stream, &gst_dsp_context_new_for_cuda_stream},
        std::tuple{Backend::hip, &gst_dsp_context_get_hip_stream, &gst_dsp_context_new_for_hip_stream}}) {
    EXPECT_EQ(give(shared_.get()), GetParam() == kind ? own_stream() : nullptr);
    if (GetParam() == kind) continue;
    EXPECT_FALSE(take(context(), nullptr, &error_));
    EXPECT_THAT(own(std::exchange(error_, nullptr))->message, HasSubstr("takes no stream of backend="));
  }
}

TEST(WalkingEvents, GivesTheirTimesAndAllTheirFields) {
  struct Record {
    Event event;
    std::array<std::int16_t, 4> shape;
  };
  const auto sample_of = [](const Owned<GstBuffer>& buffer, const char* fields) {
    const auto caps =
        own(gst_caps_new_simple("application/x-dsp-events", "rate", G_TYPE_INT, 3, "exact-rate",
                                GST_TYPE_FRACTION, 5, 2, "fields", G_TYPE_STRING, fields, nullptr));
    return own(gst_sample_new(buffer.get(), caps.get(), nullptr, nullptr));
  };
  const auto buffer = buffer_of(std::vector<Record>{{{5, 1, -3}, {}}, {{10, 2, 4.5}, {1, -2, 3, 4}}});
  g_autoptr(GstDspEvents) events = gst_dsp_events_new(
      sample_of(buffer, "frame:<i8,channel:<i4,amplitude:<f4,shape:<i2[2x2]").get(), nullptr);
  ASSERT_EQ(gst_dsp_events_get_n_events(events), 2);
  GstDspEvent event;
  EXPECT_FALSE(gst_dsp_events_get_event(events, 2, &event));
  ASSERT_TRUE(gst_dsp_events_get_event(events, 1, &event));
  EXPECT_EQ(std::tuple(event.frame, event.time, event.channel, event.amplitude),
            std::tuple(10, 4.0, 2U, 4.5F));
  gsize count = 0;
  g_autofree gdouble* shape = gst_dsp_events_get_field(events, 1, "shape", &count);
  EXPECT_THAT(std::vector(shape, shape + count), ElementsAre(1, -2, 3, 4));
  EXPECT_FALSE(gst_dsp_events_get_field(events, 1, "unit", &count));

  for (const char* fields : {"frame:<i8", "frame:<i8,channel:<i4,amplitude:<f4,x:<f4"}) {
    GError* error = nullptr;
    EXPECT_FALSE(gst_dsp_events_new(sample_of(buffer, fields).get(), &error));
    EXPECT_THAT(own(error)->message, HasSubstr("events"));
  }
}

}  // namespace
}  // namespace dsp::gst::test
