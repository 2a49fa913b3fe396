// dspgate under seeks and pauses. tests/core/gate has its limits, and test_gate.py its results.
#include <gmock/gmock.h>

#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;

std::vector<std::int64_t> frames_of(const Recording& output) {
  std::vector<std::int64_t> frames;
  for (const Event& event : output.events()) frames.push_back(event.frame);
  return frames;
}

class Gating : public OnEachContext {};
DSP_ON_EACH_BACKEND(Gating);

TEST_P(Gating, SettlesAfterASeekWhateverItsThreads) {
  for (const char* queue : {"", "queue ! "}) {
    // There is an impulse at frames 50, 150 and so on.
    Pipeline pipeline(
        fmt::format("dsptestsrc channels=2 rate=1000 duration=1 wave=impulse block-frames=30 ! tee name=t "
                    "t. ! {0}dspcrossings level=100 ! dspgate name=gate settle=0.2 refractory=0.15 "
                    "enable-level=100 ! fakesink name=end t. ! {0}gate.enable",
                    queue),
        context());
    const Recording& output = pipeline.record("end");
    ASSERT_TRUE(pipeline.play());
    EXPECT_THAT(frames_of(output), ElementsAre(250, 450, 650, 850));
    for (int round = 0; round < 10; ++round) {
      ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
      ASSERT_TRUE(pipeline.seek(GST_FORMAT_DEFAULT, 300));
      ASSERT_TRUE(pipeline.play());
      ASSERT_THAT(frames_of(output), ElementsAre(550, 750, 950));
      ASSERT_THAT(output.runs(), ElementsAre(FrameRange{300, 1000}));
    }
  }
}

TEST_P(Gating, TakesEachChangeAloneAndReadsBackWhatIsInForce) {
  Pipeline pipeline(
      "dsptestsrc channels=1 rate=1000 duration=1 wave=impulse block-frames=30 ! dspcrossings level=100 "
      "! dspgate name=gate settle=0 ! fakesink name=end",
      context());
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  g_object_set(pipeline["gate"], "max-rate", 0.5, "armed", FALSE, nullptr);
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(frames_of(output), testing::IsEmpty());
  EXPECT_THAT(pipeline.bus().warnings(), ElementsAre(testing::HasSubstr("max-rate=0.5 allows no event")));
  double max_rate = -1;
  g_object_get(pipeline["gate"], "max-rate", &max_rate, nullptr);
  EXPECT_EQ(max_rate, 0);
}

}  // namespace
}  // namespace dsp::gst::test
