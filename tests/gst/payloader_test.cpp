// Tests seeks and restarts of the elements whose output is neither a signal nor events.
#include <gmock/gmock.h>

#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

class PacketsAndPictures : public OnEachContext {
 protected:
  /// What a seek to 40 ms gives must be the end of the whole, and restarts must give the whole again.
  void expect_repeatable(const std::string& line, std::size_t bytes, std::size_t bytes_after_seek) {
    Pipeline pipeline("dsptestsrc channels=6 duration=0.1 block-frames=500 ! " + line, context());
    const Recording& output = pipeline.record("end");
    ASSERT_TRUE(pipeline.play());
    const std::string whole = output.bytes();
    ASSERT_EQ(whole.size(), bytes);

    ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 40 * GST_MSECOND));
    ASSERT_TRUE(pipeline.play());
    EXPECT_TRUE(output.bytes() == whole.substr(bytes - bytes_after_seek));
    EXPECT_EQ(output.pieces.at(0).time, 40 * GST_MSECOND);

    for (int round = 0; round < 20; ++round) {
      ASSERT_TRUE(pipeline.set_state(round % 2 == 0 ? GST_STATE_READY : GST_STATE_NULL));
      ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
    }
    ASSERT_TRUE(pipeline.play());
    ASSERT_TRUE(pipeline.set_state(GST_STATE_READY));
    EXPECT_TRUE(output.bytes() == whole);
    EXPECT_THAT(pipeline.bus().warnings(), testing::IsEmpty());
  }
};
DSP_ON_EACH_BACKEND(PacketsAndPictures);

TEST_P(PacketsAndPictures, PacketsSurviveSeeksAndRestarts) {
  expect_repeatable("dsppay ! dspdepay ! fakesink name=end", 3000 * 12, 1800 * 12);
}

TEST(Packets, KeepTheTimestampsOfASenderWhoseClockDrifts) {
  Harness harness("dsppay", nullptr);
  harness.announce("audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate=1000");
  const std::vector<GstClockTime> times{0, 105 * GST_MSECOND, 210 * GST_MSECOND};
  for (const GstClockTime time : times) {
    auto buffer = buffer_of(std::vector<std::int16_t>(100));
    buffer->pts = time;
    ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  }
  EXPECT_TRUE(std::ranges::equal(harness.output().pieces, times, {}, &Piece::time));
}

TEST_P(PacketsAndPictures, AnEventFromBehindTheScopeReachesTheSourceOnce) {
  Pipeline pipeline(
      "dsptestsrc name=source channels=6 duration=0.1 ! tee name=t ! queue ! dspscope name=scope "
      "! fakesink name=end t. ! queue ! dspcrossings ! scope.events",
      context());
  ASSERT_TRUE(pipeline.play());
  int arrivals = 0;
  const GstPadProbeCallback count = [](GstPad*, GstPadProbeInfo* info, gpointer counter) {
    *static_cast<int*>(counter) += gst_event_has_name(GST_PAD_PROBE_INFO_EVENT(info), "ping");
    return GST_PAD_PROBE_OK;
  };
  const auto pad = own(gst_element_get_static_pad(pipeline["source"], "src"));
  const gulong probe =
      gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, count, &arrivals, nullptr);
  gst_element_send_event(pipeline["end"],
                         gst_event_new_custom(GST_EVENT_CUSTOM_UPSTREAM, gst_structure_new_empty("ping")));
  gst_pad_remove_probe(pad.get(), probe);
  EXPECT_EQ(arrivals, 1);
}

TEST_P(PacketsAndPictures, PicturesSurviveSeeksAndRestarts) {
  constexpr std::size_t picture = 256 * 128 * 4;
  expect_repeatable(
      "tee name=t ! queue ! dspscope name=scope window=0.02 scale=200 width=256 height=128 "
      "! fakesink name=end t. ! queue ! dspcrossings direction=falling level=-150 ! scope.events",
      5 * picture, 3 * picture);
}

}  // namespace
}  // namespace dsp::gst::test
