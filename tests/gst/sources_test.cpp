// Tests of dspfilesrc and dsptestsrc that the conformance suite does not cover.
#include <numeric>

#include "core/io/simulate/synthetic.h"
#include "tests/core/io/recordings.h"
#include "tests/gst/harness/in_folder.h"

namespace dsp::gst::test {
namespace {

using dsp::test::bytes_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Sources : public InFolder {
 protected:
  /// run.bin and run.meta, of a Neuropixels 2.0 probe of that type with one sync word.
  void write_spikeglx(int electrodes, const std::string& data, const std::string& more, int type = 2013) {
    std::string map = "(NP2013,4,250,70)";
    for (int row = 0; row < electrodes; ++row) map += fmt::format("(0:27:{}:1)", 15 * row);
    scratch.write("run.bin", data);
    scratch.write(
        "run.meta",
        fmt::format(
            "imSampRate=30000.352941\nimDatPrb_type={}\nnSavedChans={}\nsnsApLfSy={},0,1\n~snsGeomMap={}\n{}",
            type, electrodes + 1, electrodes, map, more));
  }
};
DSP_ON_EACH_BACKEND(Sources);

TEST_P(Sources, AFileComesAsStoredWithItsTableAndWithoutItsSyncWord) {
  write_spikeglx(2, bytes_of<std::int16_t>({1, 2, 64, 3, 4, 0}), "fileSizeBytes=12");
  const Recording output = run("dspfilesrc location={dir}run.meta");
  EXPECT_THAT(output.values<std::int16_t>(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(output.caps, testing::AllOf(HasSubstr("S16LE"), HasSubstr("exact-rate")));
  EXPECT_EQ(output.table.value().channels.at(1).position, (Position{27, 15}));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(run("dspfilesrc location={dir}run.bin select=2,0").values<std::int16_t>(),
              ElementsAre(64, 1, 0, 3));
}

TEST_P(Sources, TheSyncWordPassesAReferenceBitForBit) {
  write_spikeglx(3, bytes_of<std::int16_t>({1, 2, 30, 0, 1, 2, 30, 64, 1, 2, 30, -1}), "imAiRangeMax=0.2048");
  EXPECT_THAT(run("dspfilesrc location={dir}run.bin select=all ! dspreference").values<float>(),
              ElementsAre(-1, 0, 28, 0, -1, 0, 28, 64, -1, 0, 28, 65535));
}

TEST_P(Sources, EachProbeTypeGivesItsOwnMicrovolts) {
  for (const auto& [type, microvolts] : {std::pair{2013, 302.734F}, {24, 76.294F}}) {
    write_spikeglx(1, bytes_of<std::int16_t>({100, 0}), "", type);
    EXPECT_THAT(run("dspfilesrc location={dir}run.bin ! dspdownload").values<float>(),
                ElementsAre(testing::FloatNear(microvolts, 1e-3)));
  }
}

TEST_P(Sources, ACutFileGivesItsWholeFramesOneWarningAndACleanEnd) {
  for (const char* size : {"", "fileSizeBytes=99999999"}) {
    write_spikeglx(384, std::string(100 * 770 + 7, '\0'), size);
    EXPECT_THAT(run("dspfilesrc location={dir}run.bin").runs(), ElementsAre(FrameRange{0, 100}));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("100 whole frames")));
  }
}

TEST_P(Sources, TimeFollowsTheCalibratedRateAnHourIn) {
  write_spikeglx(1, "", "");
  std::filesystem::resize_file(scratch / "run.bin", 4 * 108001272);
  Pipeline pipeline(expand("dspfilesrc location={dir}run.bin ! fakesink name=end"), context());
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_DEFAULT, 108001271));
  ASSERT_TRUE(pipeline.play());
  ASSERT_THAT(output.runs(), ElementsAre(FrameRange{108001271, 108001272}));
  EXPECT_NEAR(output.pieces[0].time, 3600.00001e9, 5e3);
}

TEST_P(Sources, LargeBlocksAreRightAfterASeek) {
  std::vector<std::int32_t> stored(1 << 20);
  std::iota(stored.begin(), stored.end(), 0);
  scratch.write("a.dat", bytes_of(stored));
  Pipeline pipeline(expand("dspfilesrc location={dir}a.dat channels=4 rate=1000 format=S32LE "
                           "block-frames=20000 ! fakesink name=end"),
                    context());
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 7 * GST_SECOND, 250 * GST_SECOND));
  ASSERT_TRUE(pipeline.play());
  EXPECT_TRUE(output.values<std::int32_t>() == std::vector(&stored[4 * 7000], &stored[4 * 250000]));
}

TEST_P(Sources, HeaderlessPropertiesAndAProbeFileReachTheTable) {
  scratch.write("a.dat", "HEAD" + bytes_of<std::uint16_t>({32768, 32770}));
  scratch.write(
      "p.json",
      R"({"probes": [{"si_units": "mm", "contact_positions": [[0, 1], [0, 2]], "device_channel_indices": [1, 0]}]})");
  const std::string source =
      "dspfilesrc location={dir}a.dat channels=2 rate=0.5 format=U16LE header-bytes=4 gain=0.5 "
      "probe-file={dir}p.json";
  const Recording output = run(source + " ! dspdownload");
  EXPECT_THAT(output.values<float>(), ElementsAre(0, 1));
  EXPECT_EQ(output.table.value().channels.at(0).position, (Position{0, 2000}));
  EXPECT_THAT(run(source + " zero=0 ! dspdownload").values<float>(), ElementsAre(16384, 16385));
}

TEST_P(Sources, WhatCannotBeReadIsAnErrorThatNamesIt) {
  scratch.write("run.ap.bin", "1234");
  EXPECT_THAT(error("dspfilesrc ! fakesink"), HasSubstr("location is not set"));
  EXPECT_THAT(error("dspfilesrc location={dir}absent.bin ! fakesink"),
              HasSubstr("absent.bin does not exist"));
  EXPECT_THAT(error("dspfilesrc location={dir}run.ap.bin ! fakesink"), HasSubstr("run.ap.meta"));
  EXPECT_THAT(error("dspfilesrc location={dir}run.ap.bin channels=2 rate=1 select=2 ! fakesink"),
              HasSubstr("select=2"));
}

TEST_P(Sources, TheTestSourcePlaysTheSyntheticRecordingAndListsItsSpikes) {
  const SyntheticRecording expected({.channels = 65, .rate_hz = 20000, .duration_s = 0.5, .seed = 3});
  expected.write_truth({"", scratch / "expected.csv"});
  const Recording output =
      run("dsptestsrc channels=65 rate=20000 duration=0.5 seed=3 truth-file={dir}truth.csv");
  EXPECT_TRUE(output.values<std::int16_t>() == dsp::test::samples(expected));
  EXPECT_EQ(output.table.value().channels, expected.signal().table);
  EXPECT_EQ(scratch.read("truth.csv"), scratch.read("expected.csv"));
  EXPECT_THAT(error("dsptestsrc truth-file={dir}truth.csv ! fakesink"), HasSubstr("overwrite=true"));
}

TEST_P(Sources, ALiveBlockNeverLeavesBeforeItsLastFrameIsDue) {
  Pipeline pipeline(
      expand("dsptestsrc channels=2 duration=0.05 is-live=true ! fakesink name=end signal-handoffs=true"),
      context());
  const Recording& output = pipeline.record("end");
  const auto check = +[](GstElement* sink, GstBuffer* buffer, GstPad*, gpointer) {
    EXPECT_GE(gst_element_get_current_running_time(sink), GST_BUFFER_OFFSET_END(buffer) * GST_SECOND / 30000);
  };
  g_signal_connect(pipeline["end"], "handoff", G_CALLBACK(check), nullptr);
  ASSERT_TRUE(pipeline.play());
  EXPECT_EQ(output.pieces.size(), 50);
}

}  // namespace
}  // namespace dsp::gst::test
