// Tests what a live stream does when processing stalls, and the counts in the elements' `statistics`.
#include <gmock/gmock.h>
#include <gst/app/app.h>

#include <thread>

#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class ALiveStream : public OnEachContext {
 protected:
  static guint64 count(GstElement* element, const char* field) {
    GstStructure* statistics = nullptr;
    g_object_get(element, "statistics", &statistics, nullptr);
    guint64 value = 0;
    EXPECT_TRUE(gst_structure_get_uint64(own(statistics).get(), field, &value));
    return value;
  }

  /// Half a second at 1 kHz, whose consumer sleeps for 0.2 s at the first block.
  const Recording& stall(const char* policy) {
    pipeline_.emplace(
        fmt::format("dsptestsrc name=source channels=2 rate=1000 duration=0.5 block-frames=10 "
                    "is-live=true max-lag=0.1 when-late={} ! dspdownload name=stage format=S16LE "
                    "! fakesink name=end signal-handoffs=true async=false",
                    policy),
        context());
    const auto sleep = +[](GstElement*, GstBuffer* buffer, GstPad*, gpointer) {
      if (GST_BUFFER_OFFSET(buffer) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    };
    g_signal_connect((*pipeline_)["end"], "handoff", G_CALLBACK(sleep), nullptr);
    const Recording& output = pipeline_->record("end");
    EXPECT_TRUE(pipeline_->play());
    return output;
  }

  std::string undisturbed() {
    Pipeline pipeline("dsptestsrc channels=2 rate=1000 duration=0.5 ! fakesink name=end", context());
    const Recording& output = pipeline.record("end");
    EXPECT_TRUE(pipeline.play());
    return output.bytes();
  }

  std::optional<Pipeline> pipeline_;
};
DSP_ON_EACH_BACKEND(ALiveStream);

TEST_P(ALiveStream, LosesNothingWhenItBlocksAndSaysHowFarBehindItIs) {
  EXPECT_TRUE(stall("block").bytes() == undisturbed());
  EXPECT_THAT(pipeline_->bus().warnings(), Contains(HasSubstr("s behind; the frames wait")));
  EXPECT_EQ(count((*pipeline_)["stage"], "frames"), 500);
  EXPECT_EQ(count((*pipeline_)["stage"], "blocks"), 50);
  EXPECT_EQ(count((*pipeline_)["source"], "gaps"), 0);
}

TEST_P(ALiveStream, CountsWhatItDropsAndKeepsItsIndicesTrue) {
  const Recording& output = stall("drop");
  const std::string whole = undisturbed();
  for (const Piece& piece : output.pieces)
    EXPECT_TRUE(piece.bytes ==
                whole.substr(4 * piece.first_frame, 4 * (piece.end_frame - piece.first_frame)));
  const std::size_t dropped = 500 - output.bytes().size() / 4;
  EXPECT_GE(dropped, 199);
  EXPECT_THAT(pipeline_->bus().warnings(),
              Contains(HasSubstr(fmt::format("source: {} frames were dropped", dropped))));
  for (const char* name : {"source", "stage"}) {
    EXPECT_EQ(count((*pipeline_)[name], "gaps"), output.runs().size() - 1);
    EXPECT_EQ(count((*pipeline_)[name], "frames") + count((*pipeline_)[name], "missing-frames"),
              output.runs().back().second);
  }
}

TEST_P(ALiveStream, FromALeakyAppsrcHasAGapWhereBlocksWereDropped) {
  Pipeline pipeline(
      "appsrc name=rig is-live=true format=time max-buffers=2 leaky-type=upstream "
      "caps=audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate=1000 ! dspupload name=stage "
      "! fakesink name=end async=false",
      context());
  const Recording& output = pipeline.record("end");
  const auto push = [&](std::int64_t block) {
    auto buffer = buffer_of(std::vector<float>(10));
    GST_BUFFER_OFFSET(buffer.get()) = 10 * block;
    GST_BUFFER_OFFSET_END(buffer.get()) = 10 * block + 10;
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["rig"]), buffer.release());
  };
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  for (const int block : {0, 1, 2, 3}) push(block);
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PLAYING));
  while (count(pipeline["stage"], "blocks") < 2) std::this_thread::yield();
  push(4);
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline["rig"]));
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(output.runs(), ElementsAre(FrameRange{0, 20}, FrameRange{40, 50}));
  EXPECT_THAT(pipeline.bus().warnings(), ElementsAre(HasSubstr("20 frames are missing from frame 20")));
}

}  // namespace
}  // namespace dsp::gst::test
