// Tests of dspfilesink and dspeventsink that the conformance suite does not cover.
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/in_folder.h"

namespace dsp::gst::test {
namespace {

using dsp::test::bytes_of;
using dsp::test::npy;
using testing::ElementsAre;
using testing::HasSubstr;

class Sinks : public InFolder {
 protected:
  /// A source of these samples, on one channel.
  std::string source_of(const std::vector<float>& samples) {
    scratch.write("in.npy", npy("'<f4'", fmt::format("({},)", samples.size()), bytes_of(samples)));
    return "dspfilesrc location={dir}in.npy rate=1000";
  }
  static std::string event_caps(const std::string& more_fields = "") {
    return fmt::format(
        R"(application/x-dsp-events,rate=30000,exact-rate=3000039/100,channels=4,fields="{}{}")",
        event_fields, more_fields);
  }
};
DSP_ON_EACH_BACKEND(Sinks);

TEST_P(Sinks, ASignalBecomesFloat32InPhysicalUnits) {
  scratch.write("in.dat", bytes_of<std::int16_t>({1, 2, 3, 4, 5, -6}));
  ASSERT_TRUE(
      play("dspfilesrc location={dir}in.dat channels=2 rate=1 gain=0.5 block-frames=1 ! dspfilesink "
           "location={dir}out.npy"));
  EXPECT_EQ(scratch.read("out.npy"), npy("'<f4'", "(3, 2)", bytes_of<float>({0.5, 1, 1.5, 2, 2.5, -3})));
}

TEST_P(Sinks, IntegersAreRoundedAndClipped) {
  ASSERT_TRUE(play(source_of({11.98, -11.98, 0.6, -0.6, 65535}) +
                   " ! dspfilesink location={dir}out.npy format=S16LE gain=1"));
  EXPECT_EQ(scratch.read("out.npy"), npy("'<i2'", "(5, 1)", bytes_of<std::int16_t>({12, -12, 1, -1, 32767})));
}

TEST_P(Sinks, ChannelsOfDifferentGainsKeepTheirAmplitudesThroughAFile) {
  scratch.write("run.bin", bytes_of<std::int16_t>({50, 25}));
  scratch.write(
      "run.meta",
      "imSampRate=30000\nnSavedChans=2\nsnsApLfSy=2,0,0\n~imroTbl=(0,2)(0 0 0 500 250 1)(1 0 0 250 250 1)");
  ASSERT_TRUE(play("dspfilesrc location={dir}run.bin select=1,0 ! dspfilesink location={dir}out.npy"));
  EXPECT_THAT(run("dspfilesrc location={dir}out.npy rate=30000").values<float>(),
              ElementsAre(117.1875, 117.1875));
}

TEST_P(Sinks, OverwriteNeverDestroysTheInput) {
  const std::string ours = source_of({1, 2}), before = scratch.read("in.npy");
  for (const std::string& source : {ours, std::string("filesrc location={dir}in.npy ! rawaudioparse")}) {
    EXPECT_THAT(error(source + " ! dspfilesink location={dir}in.npy overwrite=true"),
                HasSubstr("is reading"));
    EXPECT_EQ(scratch.read("in.npy"), before);
  }
}

TEST_P(Sinks, AFailureBeforeAnyDataLeavesNoFileAndReplacesNone) {
  const std::string source = "dsptestsrc channels=4 duration=0.1 truth-file={dir}truth.csv";
  for (const std::string& start :
       {std::string("dspfilesrc location={dir}absent.bin"), source + " ! dspiir lowpass=20000",
        source + " ! tee name=t ! dspiir lowpass=20000 ! fakesink async=false t."}) {
    for (const char* sink : {"dspfilesink", "dspdetect ! dspeventsink"}) {
      scratch.write("old.npy", "precious");
      EXPECT_FALSE(play(start + " ! " + sink + " location={dir}new.npy"));
      EXPECT_FALSE(play(start + " ! " + sink + " location={dir}old.npy overwrite=true"));
      EXPECT_THAT(scratch.names(), ElementsAre("old.npy")) << start;
      EXPECT_EQ(scratch.read("old.npy"), "precious") << start;
    }
  }
}

TEST_P(Sinks, AFullDiskIsAnErrorAndKeepsTheWholeBlocks) {
  if (GetParam() == Backend::vulkan)
    GTEST_SKIP() << "lavapipe may keep its memory in a file, which the limit on file sizes would cut short";
  Pipeline pipeline(expand(source_of(std::vector<float>(4000000, 1)) +
                           " block-frames=1000000 ! dspfilesink location={dir}out.npy"),
                    context());
  {
    // The limit leaves room for the files that a driver keeps.
    const dsp::test::FullDisk full(10000000);
    EXPECT_THAT(pipeline.error(), HasSubstr("out.npy cannot be written"));
    ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  }
  EXPECT_EQ(pipeline.bus().count(GST_MESSAGE_EOS), 0);
  EXPECT_TRUE(scratch.read("out.npy") ==
              npy("'<f4'", "(2000000, 1)", bytes_of(std::vector<float>(2000000, 1))));
}

TEST_P(Sinks, AFlushingSeekStartsTheFileAgain) {
  Pipeline pipeline(expand(source_of({1, 2, 3, 4}) + " ! dspfilesink location={dir}out.npy"), context());
  ASSERT_TRUE(pipeline.play());
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_DEFAULT, 2));
  ASSERT_TRUE(pipeline.play());
  EXPECT_EQ(scratch.read("out.npy"), npy("'<f4'", "(2, 1)", bytes_of<float>({3, 4})));
}

TEST_P(Sinks, EventsGoByTheFieldsAndTheExactRateOfTheirCaps) {
  Harness harness(expand("dspeventsink location={dir}out.csv"), context());
  harness.announce(event_caps(",unit:<i2"));
  ASSERT_EQ(harness.push(buffer_of(bytes_of<Event>({{3000039, 2, -7.5}}) + bytes_of<std::int16_t>({9}))),
            GST_FLOW_OK);
  EXPECT_EQ(scratch.read("out.csv"), "frame,time,channel,amplitude,unit\n3000039,100.000000000,2,-7.5,9\n");
  EXPECT_EQ(harness.push(buffer_of(bytes_of<Event>({{3000040, 2, -7.5}}))), GST_FLOW_ERROR);
  EXPECT_THAT(harness.bus().errors(), ElementsAre(HasSubstr("whole records of 18")));
}

TEST_P(Sinks, FramesWithoutEventsGiveAFileEvenWithoutAnEnd) {
  Harness harness(expand("dspeventsink location={dir}out.csv"), context());
  harness.announce(event_caps());
  auto quiet = own(gst_buffer_new());
  quiet->offset = 0;
  quiet->offset_end = 100;
  ASSERT_EQ(harness.push(std::move(quiet)), GST_FLOW_OK);
  EXPECT_EQ(scratch.read("out.csv"), "frame,time,channel,amplitude\n");
}

TEST_P(Sinks, ADashIsStandardOutput) {
  const std::string events =
      "dsptestsrc channels=8 duration=1 ! dspiir highpass=300 ! dspdetect ! dspeventsink location=";
  ASSERT_TRUE(play(events + "{dir}out.csv"));
  testing::internal::CaptureStdout();
  const bool has_played = play(events + "-");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), scratch.read("out.csv"));
  EXPECT_TRUE(has_played);
  EXPECT_GT(std::ranges::count(scratch.read("out.csv"), '\n'), 1);
}

}  // namespace
}  // namespace dsp::gst::test
