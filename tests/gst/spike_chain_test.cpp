// Tests the chain from a recording to its spikes: its memory transfers, its output, and its live behaviour.
#include <gmock/gmock.h>

#include "kernels/runtime/slice.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* stages =
    "dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase={} ! dspreference ! "
    "dspwhiten name=whiten neighbours=8 calibration=0.1 ! dspdetect calibration=0.1 ! fakesink name=end";

struct Counts {
  std::uint64_t uploads, uploaded_bytes, downloads, downloaded_bytes, allocations, host_waits;
};

Counts counts_of(GstDspContext* context) {
  const auto count = [&](const char* field) { return count_of(context, field); };
  return {count("uploads"),          count("uploaded-bytes"), count("downloads"),
          count("downloaded-bytes"), count("allocations"),    count("host-waits")};
}

using SpikeChain = OnEachContext;
DSP_ON_EACH_BACKEND(SpikeChain);

TEST_P(SpikeChain, UploadsEachBlockOnceDownloadsOnlyEventsAndAllocatesNothingOnceWarm) {
  if (kernels::checked) GTEST_SKIP() << "a checked launch uploads its arguments and waits for its verdict";
  constexpr std::uint64_t channels = 16, block_frames = 3000, warm = 20, measured = 20;
  // A device of its own, since memory that other tests left behind would hide an allocation.
  struct Sampler {
    Owned<GstDspContext> context = new_context(open_device({GetParam()}));
    std::vector<Counts> before_block;
  } sampler;
  Pipeline pipeline(fmt::format("dsptestsrc name=source channels={} block-frames={} duration=4.1 ! ",
                                channels, block_frames) +
                        fmt::format(stages, true),
                    sampler.context.get());
  const GstPadProbeCallback sample = [](GstPad*, GstPadProbeInfo*, gpointer data) {
    auto& self = *static_cast<Sampler*>(data);
    self.before_block.push_back(counts_of(self.context.get()));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(own(gst_element_get_static_pad(pipeline["source"], "src")).get(),
                    GST_PAD_PROBE_TYPE_BUFFER, sample, &sampler, nullptr);
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(output.values<Event>(), testing::Not(IsEmpty()));

  const Counts first = sampler.before_block.at(warm), last = sampler.before_block.at(warm + measured);
  const std::uint64_t blocks = GetParam() == Backend::cpu ? 0 : measured;
  const std::uint64_t stored_bytes = blocks * block_frames * channels * sizeof(std::int16_t);
  EXPECT_EQ(last.uploads - first.uploads, blocks);
  EXPECT_EQ(last.uploaded_bytes - first.uploaded_bytes, stored_bytes);
  // The faults, the noise levels and the events.
  EXPECT_LE(last.downloads - first.downloads, 3 * blocks);
  EXPECT_LE(last.downloaded_bytes - first.downloaded_bytes, stored_bytes / 4);
  EXPECT_LE(last.host_waits - first.host_waits, 2 * blocks);
  EXPECT_EQ(last.allocations, first.allocations);
}

TEST_P(SpikeChain, GivesOneBufferOfOrderedEventsForEachBlock) {
  const TestSignal input;
  Harness harness("dspdetect calibration=0.03", context());
  harness.announce(input);
  for (std::int64_t block = 0; block < 30; ++block) {
    harness.push(input, {block * 100, block * 100 + 100}, 100);
    ASSERT_EQ(harness.output().pieces.size(), block + 1);
  }
  const Recording& output = harness.end();
  EXPECT_THAT(
      output.caps,
      StartsWith(
          "application/x-dsp-events, channels=(int)6, rate=(int)30000, exact-rate=(fraction)3000039/100"));
  EXPECT_THAT(output.caps, HasSubstr(R"x(fields=(string)"frame:\<i8\,channel:\<i4\,amplitude:\<f4")x"));

  std::int64_t complete = 0;
  for (const Piece& piece : output.pieces) {
    EXPECT_EQ(piece.first_frame, std::exchange(complete, piece.end_frame));
    for (const Event& event : Recording{{piece}}.values<Event>()) {
      EXPECT_TRUE(event.frame >= piece.first_frame && event.frame < piece.end_frame);
    }
  }
  // The test signal's spikes, which its noise may move by a frame.
  const auto events = output.values<Event>();
  ASSERT_EQ(events.size(), 14);
  for (std::size_t index = 0; index < events.size(); ++index) {
    EXPECT_NEAR(events[index].frame, 100 + 211 * index, 1);
    EXPECT_EQ(events[index].channel, index % 5);
  }
}

TEST_P(SpikeChain, WhenLiveDropsWhatItLearnsFromSaysSoAndReportsItsLatency) {
  Pipeline pipeline(
      "dsptestsrc is-live=true channels=8 duration=0.4 block-frames=300 ! " + fmt::format(stages, false),
      context());
  const Recording& whitened = pipeline.record("whiten", "src");
  const Recording& output = pipeline.record("end");
  ASSERT_EQ(gst_element_set_state(pipeline.get(), GST_STATE_PAUSED), GST_STATE_CHANGE_NO_PREROLL);
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(whitened.runs(), ElementsAre(FrameRange{3000, 12000}));
  EXPECT_THAT(pipeline.bus().infos(), Contains(StartsWith("whiten: ")));
  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
  for (const Event& event : output.values<Event>()) EXPECT_GE(event.frame, 6000);

  const auto query = own(gst_query_new_latency());
  gboolean is_live = FALSE;
  GstClockTime latency = 0;
  ASSERT_TRUE(
      gst_pad_peer_query(own(gst_element_get_static_pad(pipeline["end"], "sink")).get(), query.get()));
  gst_query_parse_latency(query.get(), &is_live, &latency, nullptr);
  EXPECT_TRUE(is_live);
  // A block takes 10 ms, and the stages look ahead by a few more. Calibration is not latency.
  EXPECT_GT(latency, 10 * GST_MSECOND);
  EXPECT_LT(latency, 15 * GST_MSECOND);
}

TEST_P(SpikeChain, ACornerAtHalfTheRateIsAnErrorThatNamesElementValueAndLimit) {
  EXPECT_THAT(
      Pipeline("dsptestsrc ! dspiir lowpass=20000 ! fakesink", context()).error(),
      testing::MatchesRegex(R"(dspiir[0-9]+: lowpass=20000 is not below half the rate \(15000 Hz\).*)"));
}

}  // namespace
}  // namespace dsp::gst::test
