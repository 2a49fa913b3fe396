// Tests seeks and restarts of the elements whose output is neither a signal nor events.
#include <gmock/gmock.h>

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

TEST_P(PacketsAndPictures, PicturesSurviveSeeksAndRestarts) {
  constexpr std::size_t picture = 256 * 128 * 4;
  expect_repeatable(
      "tee name=t ! queue ! dspscope name=scope window=0.02 scale=200 width=256 height=128 "
      "! fakesink name=end t. ! queue ! dspcrossings direction=falling level=-150 ! scope.events",
      5 * picture, 3 * picture);
}

}  // namespace
}  // namespace dsp::gst::test
