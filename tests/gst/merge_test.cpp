// dspmerge with several inputs. The conformance suite gives it one.
#include <gmock/gmock.h>

#include "tests/gst/harness/on_each_context.h"
#include "tests/gst/harness/pipeline.h"

namespace dsp::gst::test {
namespace {

class Merging : public OnEachContext {
 protected:
  static inline const std::vector<std::string> layouts{
      "dsptestsrc channels=3 duration=0.1 block-frames=500 ! m. dsptestsrc channels=3 duration=0.1 "
      "block-frames=170 ! dspmedian ! m.",
      "dsptestsrc channels=3 duration=0.1 block-frames=500 ! tee name=t ! queue ! m. t. ! queue ! dspmedian "
      "! m.",
      "dsptestsrc channels=3 duration=0.1 block-frames=500 ! tee name=t ! m.sink_0 t. ! dspmedian ! m."};
};
DSP_ON_EACH_BACKEND(Merging);

TEST_P(Merging, SeeksAllInputsWhateverTheirThreads) {
  for (const std::string& layout : layouts) {
    SCOPED_TRACE(layout);
    Pipeline pipeline(layout + " dspmerge name=m ! fakesink name=end", context());
    const Recording& output = pipeline.record("end");
    ASSERT_TRUE(pipeline.play());
    const std::string whole = output.bytes();
    ASSERT_EQ(whole.size(), 3000 * 6 * sizeof(float));
    for (int round = 0; round < 20; ++round) {
      // The first seek comes while paused, and the second while data is on its way.
      ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
      ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 10 * GST_MSECOND));
      ASSERT_TRUE(pipeline.seek(GST_FORMAT_DEFAULT, 1200));
      ASSERT_TRUE(pipeline.play());
      ASSERT_THAT(output.runs(), testing::ElementsAre(FrameRange{1200, 3000}));
      // The median's first frame sees the new start.
      ASSERT_TRUE(whole.ends_with(output.bytes().substr(6 * sizeof(float))));
    }
    EXPECT_THAT(pipeline.bus().warnings(), testing::IsEmpty());
  }
}

TEST_P(Merging, ReportsTheLongestLatencyOfItsInputs) {
  Pipeline pipeline(
      "dsptestsrc channels=1 duration=0.1 is-live=true ! tee name=t ! queue ! dspmerge name=m ! fakesink t. "
      "! queue ! dspmedian name=late width-frames=61 ! m.",
      context());
  ASSERT_TRUE(pipeline.play());
  const auto latency_of = [&](const char* name) {
    const auto query = own(gst_query_new_latency());
    GstClockTime minimum = 0;
    EXPECT_TRUE(gst_element_query(pipeline[name], query.get()));
    gst_query_parse_latency(query.get(), nullptr, &minimum, nullptr);
    return minimum;
  };
  EXPECT_GE(latency_of("late"), GST_MSECOND);
  EXPECT_EQ(latency_of("m"), latency_of("late"));
}

}  // namespace
}  // namespace dsp::gst::test
