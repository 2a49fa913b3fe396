// Tests our elements linked to GStreamer's stock elements.
#include <gmock/gmock.h>
#include <gst/app/app.h>

#include "tests/core/io/scratch.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* tone = "audiotestsrc num-buffers=8 samplesperbuffer=500";
constexpr const char* stereo = "audio/x-raw,format=S16LE,channels=2,rate=8000";
/// It looks ahead, so it has to be drained.
constexpr const char* looking_ahead = "dspiir lowpass=1000 zero-phase=true";

class Neighbours : public OnEachContext {
 protected:
  std::string expand(const std::string& line) {
    return fmt::format(fmt::runtime(line), fmt::arg("tone", tone), fmt::arg("stereo", stereo),
                       fmt::arg("filter", looking_ahead), fmt::arg("dir", (scratch_ / "").string()));
  }

  /// What the element named "end" gets.
  Recording run(const std::string& line) {
    Pipeline pipeline(expand(line), context());
    const Recording& output = pipeline.record("end");
    EXPECT_TRUE(pipeline.play()) << line;
    EXPECT_THAT(pipeline.bus().warnings(), IsEmpty()) << line;
    return output;
  }

  Recording filtered_tone() { return run("{tone} ! {stereo} ! {filter} ! fakesink name=end"); }
  void write_tone() {
    run("{tone} ! {stereo} ! tee name=t ! queue ! wavenc ! filesink location={dir}/tone.wav t. ! queue ! "
        "filesink name=end location={dir}/tone.raw");
  }

  dsp::test::Scratch scratch_;
};
DSP_ON_EACH_BACKEND(Neighbours);

TEST_P(Neighbours, EveryHostFormatComesInWithFullScaleAtOne) {
  const auto exact = run("{tone} ! audio/x-raw,format=F32LE ! fakesink name=end").values<float>();
  for (const SampleFormat format : sample_formats) {
    const auto found = run(
        fmt::format("{{tone}} ! audio/x-raw,format={} ! dspupload ! fakesink name=end", traits(format).name));
    // audiotestsrc scales by the largest count, not by full scale, and truncates.
    const double tolerance = (traits(format).is_float ? 0 : 2 / traits(format).full_scale()) + 1e-7;
    EXPECT_THAT(found.values<float>(), testing::Pointwise(testing::FloatNear(tolerance), exact))
        << traits(format).name;
  }
}

TEST_P(Neighbours, DataStaysOnTheDeviceUnlessANeighbourTakesNone) {
  EXPECT_THAT(filtered_tone().caps, StartsWith("audio/x-raw(memory:DspDevice), format=(string)F32LE"));
  const Recording host = run("{tone} ! {stereo} ! {filter} ! audio/x-raw ! fakesink name=end");
  EXPECT_THAT(host.caps, StartsWith("audio/x-raw, format=(string)F32LE"));
  EXPECT_TRUE(agree(host, filtered_tone()));
}

TEST_P(Neighbours, ChannelsAndRateAreNegotiatedFromDownstream) {
  EXPECT_THAT(
      run("{tone} ! {filter} ! dspreference ! audio/x-raw,channels=385,rate=12345 ! fakesink name=end").caps,
      AllOf(HasSubstr("channels=(int)385"), HasSubstr("rate=(int)12345"),
            HasSubstr("channel-mask=(bitmask)0x0000000000000000")));
}

TEST_P(Neighbours, SpeakerPositionsPassWhileTheChannelsStayInPlace) {
  const auto caps_after = [&](const std::string& stages) {
    return run("{tone} ! audioconvert ! audio/x-raw,channels=6,channel-mask=(bitmask)0x3f ! {filter} ! " +
               stages + " ! fakesink name=end")
        .caps;
  };
  EXPECT_THAT(caps_after("dspreference ! dspselect"), HasSubstr("channel-mask=(bitmask)0x000000000000003f"));
  EXPECT_THAT(caps_after("audioconvert ! audio/x-raw,channels=2"), HasSubstr("channels=(int)2"));
  EXPECT_THAT(caps_after("dspselect keep=1-5,0"), HasSubstr("channel-mask=(bitmask)0x0000000000000000"));
}

TEST_P(Neighbours, ARefusalDownstreamNamesBothSides) {
  Pipeline pipeline("dsptestsrc name=it channels=4 ! dspupload ! audio/x-raw,channels=5 ! fakesink",
                    context());
  EXPECT_THAT(pipeline.error(),
              AllOf(StartsWith("it: "), HasSubstr("channels=(int)4"), HasSubstr("channels=(int)5")));
}

TEST_P(Neighbours, FilesParsedOrNotGiveTheSameAsTheSource) {
  write_tone();
  const Recording expected = filtered_tone();
  for (const char* source : {
           "filesrc location={dir}/tone.wav ! wavparse",
           "filesrc location={dir}/tone.wav ! decodebin",
           "filesrc location={dir}/tone.raw ! rawaudioparse pcm-format=s16le num-channels=2 sample-rate=8000",
           "filesrc location={dir}/tone.raw blocksize=1001 ! {stereo}",
           "dspfilesrc location={dir}/tone.raw channels=2 rate=8000 gain=0.000030517578125",
       }) {
    EXPECT_TRUE(agree(run(std::string(source) + " ! {filter} ! fakesink name=end"), expected)) << source;
  }
}

TEST_P(Neighbours, SeeksAndDurationsReachAParserOrAPlainFile) {
  write_tone();
  const auto whole = run("{tone} ! {stereo} ! dspupload ! fakesink name=end").values<float>();
  for (const char* source :
       {"filesrc location={dir}/tone.wav ! wavparse", "filesrc location={dir}/tone.raw ! {stereo}"}) {
    SCOPED_TRACE(source);
    Pipeline pipeline(expand(std::string(source) + " ! dspupload ! fakesink name=end"), context());
    const Recording& output = pipeline.record("end");
    ASSERT_TRUE(pipeline.play());
    for (const auto& [unit, place] :
         {std::pair<GstFormat, gint64>{GST_FORMAT_TIME, 125 * GST_MSECOND}, {GST_FORMAT_DEFAULT, 1000}}) {
      gint64 duration = 0;
      EXPECT_TRUE(gst_element_query_duration(pipeline.get(), unit, &duration));
      EXPECT_EQ(duration, 4 * place);
      ASSERT_TRUE(pipeline.seek(unit, place));
      ASSERT_TRUE(pipeline.play());
      EXPECT_THAT(output.runs(), ElementsAre(FrameRange{1000, 4000}));
      EXPECT_EQ(output.pieces.at(0).time, 125 * GST_MSECOND);
      EXPECT_TRUE(std::ranges::equal(output.values<float>(), std::span(whole).subspan(2000)));
    }
  }
}

TEST_P(Neighbours, WavencAndFilesinkWriteWhatWasComputed) {
  run("{tone} ! {stereo} ! {filter} ! tee name=t ! queue ! wavenc ! filesink location={dir}/out.wav "
      "t. ! queue ! filesink name=end location={dir}/out.raw");
  const std::string expected = filtered_tone().bytes();
  EXPECT_TRUE(scratch_.read("out.raw") == expected);
  EXPECT_TRUE(run("filesrc location={dir}/out.wav ! wavparse ! fakesink name=end").bytes() == expected);
}

TEST_P(Neighbours, WavencMayFollowAnElementThatHoldsFramesBack) {
  // The tone's channels are equal, which whitening warns of at its default epsilon.
  run("{tone} ! {stereo} ! dspwhiten calibration=0.25 epsilon=0.01 ! wavenc ! "
      "filesink name=end location={dir}/out.wav");
  EXPECT_EQ(run("filesrc location={dir}/out.wav ! wavparse ! fakesink name=end").values<float>().size(),
            8000);
}

TEST_P(Neighbours, AnElementThatWritesInPlaceSpoilsNothingThatIsHeld) {
  EXPECT_TRUE(agree(run("{tone} ! {stereo} ! dspupload ! volume volume=0.5 ! {filter} ! volume volume=2 ! "
                        "fakesink name=end"),
                    filtered_tone()));
  EXPECT_TRUE(
      agree(run("{tone} ! {stereo} ! dspupload ! tee name=t ! {filter} ! fakesink name=end async=false "
                "t. ! volume volume=0.1 ! fakesink async=false"),
            filtered_tone()));
}

TEST_P(Neighbours, AppsrcWithoutOffsetsFeedsAppsink) {
  write_tone();
  Pipeline pipeline(
      expand("appsrc name=in caps={stereo},layout=interleaved ! {filter} ! appsink name=out sync=false"),
      context());
  const std::string samples = scratch_.read("tone.raw");
  for (std::size_t start = 0; start < samples.size(); start += 777) {
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(samples.substr(start, 777)).release());
  }
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PLAYING));
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline["in"]));

  Recording pulled;
  while (const auto sample = own(gst_app_sink_pull_sample(GST_APP_SINK(pipeline["out"])))) {
    pulled.add(gst_sample_get_buffer(sample.get()));
  }
  EXPECT_TRUE(agree(pulled, filtered_tone()));
}

TEST_P(Neighbours, ATeeWithDefaultQueuesRunsThoughOneBranchHoldsSecondsBack) {
  for (const char* ends :
       {"dspwhiten ! fakesink name=end t. ! queue ! fakesink",
        "dspdetect ! fakesink name=end t. ! queue ! fakesink",
        "dspwhiten ! dspdetect ! dspeventsink name=end location={dir}/spikes.csv t. ! queue ! "
        "dspfilesink location={dir}/signal.npy"}) {
    EXPECT_THAT(
        run(std::string("dsptestsrc channels=4 duration=2.5 block-frames=1500 ! dspiir highpass=300 ! "
                        "tee name=t ! queue ! ") +
            ends)
            .runs(),
        ElementsAre(FrameRange{0, 75000}));
  }
}

TEST_P(Neighbours, AnEmptyStreamStillMakesItsFiles) {
  Pipeline pipeline(expand("appsrc name=in caps={stereo},layout=interleaved ! {filter} ! dspfilesink "
                           "location={dir}/empty.npy"),
                    context());
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PLAYING));
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline["in"]));
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(scratch_.read("empty.npy"), HasSubstr("(0, 2)"));
}

TEST_P(Neighbours, AFileSinkRefusesANewShapeAndKeepsWhatCameBefore) {
  const TestSignal first, second(9);
  {
    Harness harness(expand("dspfilesink name=it location={dir}/cut.npy"), context());
    harness.announce(first);
    harness.push(first, {0, 1000}, 500);
    harness.announce(second);
    EXPECT_EQ(harness.push(buffer_of(second.bytes())), GST_FLOW_ERROR);
    EXPECT_THAT(harness.bus().errors(), ElementsAre(StartsWith("it: the stream changed from 6 channels")));
  }
  const std::string file = scratch_.read("cut.npy");
  EXPECT_THAT(file, HasSubstr("(1000, 6)"));
  EXPECT_TRUE(file.ends_with(first.bytes(0, 1000)));
}

}  // namespace
}  // namespace dsp::gst::test
