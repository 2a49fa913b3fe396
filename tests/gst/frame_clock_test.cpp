// Tests the frame indices and timestamps that result from the offsets and timestamps of stock sources'
// buffers.
#include <gmock/gmock.h>

#include "tests/gst/harness/harness.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr GstClockTime ms = GST_MSECOND, none = GST_CLOCK_TIME_NONE;

/// A frame takes four bytes and a millisecond.
class Clock : public testing::Test {
 protected:
  void announce(const std::string& rate = "rate=1000") {
    harness_.announce("audio/x-raw,format=S16LE,layout=interleaved,channels=2," + rate);
  }

  void push(std::size_t bytes, GstClockTime time, bool is_discont = false,
            guint64 offset = GST_BUFFER_OFFSET_NONE) {
    auto buffer = buffer_of(std::string(bytes, 1));
    buffer->pts = time;
    buffer->offset = offset;
    if (offset != GST_BUFFER_OFFSET_NONE) buffer->offset_end = offset + bytes / 4;
    if (is_discont) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    ASSERT_EQ(harness_.push(std::move(buffer)), GST_FLOW_OK);
  }

  void segment(GstFormat unit, guint64 start, guint64 time) {
    GstSegment segment;
    gst_segment_init(&segment, unit);
    segment.start = segment.position = start;
    segment.time = time;
    harness_.push(own(gst_event_new_segment(&segment)));
  }

  std::vector<FrameRange> runs() { return harness_.output().runs(); }
  std::vector<std::string> warnings() { return harness_.bus().warnings(); }
  std::vector<GstClockTime> times() {
    std::vector<GstClockTime> all;
    for (const Piece& piece : harness_.output().pieces) all.push_back(piece.time);
    return all;
  }

  Owned<GstDspContext> context_ = own(gst_dsp_context_new(GST_DSP_BACKEND_CPU, 0, 0, nullptr));
  Harness harness_{"dspupload", context_.get()};
};

TEST_F(Clock, CountsFromZeroHoweverLateTheFirstStampAndIgnoresJitter) {
  announce();
  push(40, 5000 * ms, true);
  push(40, 5013 * ms);
  push(40, none);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 30}));
  EXPECT_THAT(times(), ElementsAre(5000 * ms, 5010 * ms, 5020 * ms));
}

TEST_F(Clock, TakesAGapFromDiscontWithTheTimestampAndDropsThePartialFrameBeforeIt) {
  announce();
  push(42, 0);
  push(40, 25 * ms, true);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 10}, FrameRange{25, 35}));
  EXPECT_THAT(times(), ElementsAre(0, 25 * ms));
  EXPECT_THAT(warnings(),
              ElementsAre(HasSubstr("2 bytes into a frame of 4"), HasSubstr("15 frames are missing")));
}

TEST_F(Clock, SeesNoGapInADiscontThatIsOnTimeEarlyOrUnstamped) {
  announce();
  push(40, 0);
  push(40, 10 * ms, true);
  push(40, 12 * ms, true);
  push(40, none, true);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 40}));
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Clock, SeesNoGapWhereUpstreamStampsByTheRoundedRate) {
  announce("rate=1000,exact-rate=10004/10");
  for (int second = 0; second < 10; ++second) push(4000, second * GST_SECOND, true);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 10000}));
}

TEST_F(Clock, TakesAGapEventForAGap) {
  announce();
  push(40, 0);
  harness_.push(own(gst_event_new_gap(10 * ms, 6 * ms)));
  push(40, 16 * ms);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 10}, FrameRange{16, 26}));
  EXPECT_EQ(harness_.output().gaps, 1);
  harness_.push(own(gst_event_new_gap(26 * ms, 5 * ms)));
  push(40, 31 * ms);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 10}, FrameRange{16, 41})) << "a short one is bridged";
  EXPECT_EQ(harness_.output().gaps, 1);
}

TEST_F(Clock, FollowsOffsetsThatGoBackAndSaysSo) {
  announce();
  push(40, none, false, 100);
  push(40, none, false, 50);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{100, 110}, FrameRange{50, 60}));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("goes back from frame 110 to frame 50")));
}

TEST_F(Clock, StartsAtTheSegmentsPlaceInTheRecording) {
  announce();
  segment(GST_FORMAT_TIME, 7000 * ms, 2000 * ms);
  push(40, 7003 * ms);
  segment(GST_FORMAT_BYTES, 400, 400);
  push(40, none);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{2003, 2013}, FrameRange{100, 110}));
  EXPECT_THAT(times(), ElementsAre(7003 * ms, 100 * ms));
  EXPECT_EQ(harness_.output().segment.format, GST_FORMAT_TIME);
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Clock, KeepsTimeGoingAcrossANewRate) {
  announce();
  push(40, none);
  announce("rate=500");
  push(40, none);
  push(40, none);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 30}));
  EXPECT_THAT(times(), ElementsAre(0, 10 * ms, 30 * ms));
}

TEST_F(Clock, AnchorsALiveStreamWithoutStampsToItsRunningTime) {
  gst_harness_set_live(harness_.get(), TRUE);
  gst_harness_set_time(harness_.get(), 3000 * ms);
  announce();
  push(40, none);
  gst_harness_set_time(harness_.get(), 3017 * ms);
  push(40, none);
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 20}));
  EXPECT_THAT(times(), ElementsAre(3000 * ms, 3010 * ms));
}

TEST_F(Clock, IgnoresAnExactRateThatDoesNotRoundToTheRate) {
  announce("rate=1000,exact-rate=3000039/100");
  push(40, none);
  EXPECT_EQ(harness_.output().pieces.at(0).duration, 10 * ms);
  EXPECT_THAT(harness_.output().caps, testing::Not(HasSubstr("exact-rate")));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("exact-rate=3000039/100 is ignored")));
}

TEST_F(Clock, RunsBelowOneHertz) {
  announce("rate=1,exact-rate=1/10");
  push(12, none);
  EXPECT_EQ(harness_.output().pieces.at(0).duration, 30 * GST_SECOND);
}

TEST_F(Clock, WarnsOfAPartialFrameAtTheEnd) {
  announce();
  push(1, none);
  push(0, none);
  push(10, none);
  harness_.end();
  EXPECT_THAT(runs(), ElementsAre(FrameRange{0, 2}));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("3 bytes into a frame of 4")));
}

}  // namespace
}  // namespace dsp::gst::test
