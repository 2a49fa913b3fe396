// Checks that the core's `Chain` gives the same bytes as a GStreamer pipeline with the same stages.
#include "core/engine/chain.h"

#include "tests/core/engine/results.h"
#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/harness.h"

namespace dsp::gst::test {
namespace {

/// Runs the test signal through both, in blocks of 500 frames and with a gap.
void expect_chain_equals_pipeline(const std::string& line, GstDspContext* context,
                                  bool finds_nothing = false) {
  SCOPED_TRACE(line);
  const TestSignal input;
  Harness pipeline(line, context);
  pipeline.announce(input);

  Stream& stream = stream_of(context);
  dsp::test::Results results(stream);
  std::vector<std::string> warnings;
  Chain chain(parse_launch_line(line), stream,
              {.warn = [&](const std::string& words) { warnings.push_back(words); }}, results);
  chain.configure({input.signal});

  for (const std::int64_t first : {0, 500, 1000, 2000, 2500}) {
    pipeline.push(input, {first, first + 500}, 500);
    chain.push({.first_frame = first, .borrowed = std::as_bytes(std::span(input.bytes(first, first + 500)))});
  }
  const Recording& expected = pipeline.end();
  chain.end_segment(Ending::end_of_stream);

  ASSERT_EQ(expected.bytes().empty(), finds_nothing);
  EXPECT_TRUE(results.bytes == expected.bytes());
  EXPECT_EQ(results.segments, expected.runs());
  EXPECT_EQ(results.format.signal.table, expected.table->channels);
  EXPECT_EQ(results.format.events.fields, expected.fields);
  EXPECT_EQ(warnings.size(), pipeline.bus().warnings().size());
}

class EveryRegisteredStage : public Conformance {};
DSP_FOR_EACH_CASE(EveryRegisteredStage, Role::registered);

TEST_P(EveryRegisteredStage, GivesTheSameBytesInAChain) {
  const std::string detector = fmt::format("dspdetect {} before=0.0002 after=0.0002 ! ", short_detector);
  expect_chain_equals_pipeline((test_case().takes_events ? detector : "") + it(), context(),
                               test_case().finds_nothing());
}

class ALongChain : public OnEachContext {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ALongChain);
INSTANTIATE_TEST_SUITE_P(, ALongChain,
                         testing::ValuesIn(tested_plugin() == "dsp" ? real_backends()
                                                                    : std::vector<Backend>()),
                         testing::PrintToStringParamName());

TEST_P(ALongChain, GivesTheSameBytesAsThePipeline) {
  for (const char* line :
       {"dspphaseshift ! dspiir highpass=1000 lowpass=6000 order=3 zero-phase=true ! dspreference ! "
        "dspwhiten calibration=0.03 neighbours=3 ! dspdetect calibration=0.03 threshold=3 ! dspbin "
        "window=0.002",
        // The table changes in mid-stream.
        "dspbadchannels calibration=0.03 density-above=1000 dead-below=-0.01 ! dspinterpolate ! dspiir "
        "highpass=300",
        // Samples are rounded to integers on the way, and get other gains.
        "dspdownload format=S16LE gain=0.5 ! dspchannels gain=3 ! dspresample down=7 ! dspstats "
        "window=0.002"})
    expect_chain_equals_pipeline(line, context());
}

}  // namespace
}  // namespace dsp::gst::test
