// Tests several pipelines that run at once in one process, on one device.
#include <list>

#include "tests/gst/harness/in_folder.h"
#include "tests/gst/harness/length.h"

namespace dsp::gst::test {
namespace {

class EightPipelines : public InFolder {
 protected:
  static std::string chain(int seed) {
    return fmt::format(
        "dsptestsrc channels=24 seed={} duration={} block-frames=1000 ! dspcontext stream={} ! dspphaseshift "
        "! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference ! dspwhiten neighbours=8 "
        "calibration=0.1 ! dspdetect calibration=0.1",
        seed, short_or_long(0.3, 20.0), seed % 3);
  }
};
DSP_ON_EACH_BACKEND(EightPipelines);

TEST_P(EightPipelines, OnTheirThreadsGiveTheBytesThatEachGivesAloneThoughOneStallsAndOneFails) {
  Pipeline stalled(chain(8) + " ! appsink max-buffers=1", context());
  ASSERT_TRUE(stalled.set_state(GST_STATE_PLAYING));
  std::list<Pipeline> pipelines;
  std::vector<const Recording*> outputs;
  for (int seed = 0; seed < 8; ++seed)
    outputs.push_back(&pipelines.emplace_back(chain(seed) + " ! fakesink name=end", context()).record("end"));
  for (Pipeline& pipeline : pipelines) gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_NE(error(chain(9) + " ! dspeventsink location=/dev/null/events.csv"), "");
  for (Pipeline& pipeline : pipelines) ASSERT_TRUE(pipeline.bus().wait_for_end());

  for (int seed = 0; seed < 8; ++seed) {
    EXPECT_NE(outputs[seed]->bytes(), "");
    EXPECT_TRUE(outputs[seed]->bytes() == run(chain(seed)).bytes()) << seed;
  }
}

}  // namespace
}  // namespace dsp::gst::test
