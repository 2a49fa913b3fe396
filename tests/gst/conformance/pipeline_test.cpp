// Conformance tests for every element in a whole pipeline: seeks, queries, state changes and not overwriting
// files.
#include <gmock/gmock.h>

#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/length.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class EveryStage : public Conformance {
 protected:
  /// What a source or a filter puts out, or what a sink takes in.
  static const Recording& watch(Pipeline& pipeline) {
    return pipeline.record(test_case().has_output ? "end" : "it");
  }
};
DSP_FOR_EACH_CASE(EveryStage, Role::stage);

TEST_P(EveryStage, SeeksInTimeAndInFrames) {
  Pipeline pipeline(in_pipeline(), context());
  const Recording& output = watch(pipeline);
  ASSERT_TRUE(pipeline.play());

  ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 40 * GST_MSECOND, 90 * GST_MSECOND));
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(output.runs(), ElementsAre(frames(1200, 2700)));
  EXPECT_EQ(output.pieces.at(0).time, 40 * GST_MSECOND);
  EXPECT_EQ(output.segment.start, 40 * GST_MSECOND);

  const std::int64_t first = test_case().output_from(1001);
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_DEFAULT, first));
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(output.runs(), ElementsAre(FrameRange{first, frames().second}));
  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
}

TEST_P(EveryStage, GivesTheSameAgainAfterASeekToTheStart) {
  Pipeline pipeline(in_pipeline(), context());
  const Recording& output = watch(pipeline);
  ASSERT_TRUE(pipeline.play());
  const Recording first = output;
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 0));
  ASSERT_TRUE(pipeline.play());
  // What was held to learn from is now processed in other blocks, so the last bits may differ.
  EXPECT_TRUE(output.bytes() == first.bytes() || agree(output, first));
}

TEST_P(EveryStage, EndsAtOnceAfterASeekBeyondTheEndAndRefusesOneBackwards) {
  Pipeline pipeline(in_pipeline(), context());
  const Recording& output = watch(pipeline);
  ASSERT_TRUE(pipeline.play());
  EXPECT_FALSE(gst_element_seek(pipeline.get(), -1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                                0, GST_SEEK_TYPE_SET, 50 * GST_MSECOND));
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 3600 * GST_SECOND));
  ASSERT_TRUE(pipeline.play());
  EXPECT_THAT(output.runs(), IsEmpty());
}

TEST_P(EveryStage, AnswersDurationPositionAndSeekingInTimeAndInFrames) {
  Pipeline pipeline(in_pipeline(), context());
  ASSERT_TRUE(pipeline.play());
  for (const auto& [unit, length] : {std::pair<GstFormat, gint64>{GST_FORMAT_TIME, 100 * GST_MSECOND},
                                     {GST_FORMAT_DEFAULT, test_case().output_from(all)}}) {
    gint64 duration = 0, position = 0, end = 0;
    EXPECT_TRUE(gst_element_query_duration(pipeline.get(), unit, &duration));
    EXPECT_EQ(duration, length);
    EXPECT_TRUE(gst_element_query_position(pipeline.get(), unit, &position));
    // A measure's last frame starts a window before the end.
    EXPECT_GE(position, length * frames().second / test_case().output_from(all));
    EXPECT_LE(position, length);

    const auto query = own(gst_query_new_seeking(unit));
    gboolean can_seek = FALSE;
    EXPECT_TRUE(gst_element_query(pipeline.get(), query.get()));
    gst_query_parse_seeking(query.get(), nullptr, &can_seek, nullptr, &end);
    EXPECT_TRUE(can_seek);
    EXPECT_EQ(end, length);
  }
}

TEST_P(EveryStage, LosesNothingToPausesAndManyRestarts) {
  Pipeline pipeline(in_pipeline(), context());
  const Recording& output = watch(pipeline);
  ASSERT_TRUE(pipeline.play());
  const std::string first = output.bytes();
  for (int round = 0; round < (is_full_run() ? 100 : 20); ++round) {
    ASSERT_TRUE(pipeline.set_state(round % 2 == 0 ? GST_STATE_READY : GST_STATE_NULL));
    ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
    // Most rounds are cut short, with data on its way.
    if (round % 10 != 9) continue;
    ASSERT_TRUE(pipeline.set_state(GST_STATE_PLAYING));
    ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
    ASSERT_TRUE(pipeline.play());
    ASSERT_TRUE(pipeline.set_state(GST_STATE_READY));
    ASSERT_TRUE(output.bytes() == first) << "round " << round;
  }
  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
}

/// An element that writes, and the property that names its file.
class EveryWriter : public Conformance {
 protected:
  std::string with_file(const char* more = "") {
    const char* property = test_case().has_output ? "save-file" : "location";
    return in_pipeline(fmt::format("{}={} {}", property, path_.string(), more));
  }
  std::string content() { return scratch_.read(path_.filename()); }

  std::filesystem::path path_ = scratch_ / "written.npy";
};

std::vector<Case> writers() {
  auto takers = cases(Role::taker);
  std::erase_if(takers, [](const Case& one) {
    const auto saves = [](const GParamSpec* spec) { return spec->name == std::string_view("save-file"); };
    return one.has_output && (one.options.find("calibration=") == std::string::npos ||
                              std::ranges::none_of(own_properties(one.element), saves));
  });
  return takers;
}
DSP_FOR_CASES(EveryWriter, writers());

TEST_P(EveryWriter, ReplacesAnotherFileOnlyWithOverwrite) {
  scratch_.write(path_.filename(), "precious");
  EXPECT_THAT(Pipeline(with_file(), context()).error(),
              AllOf(StartsWith("it: "), HasSubstr(path_.string()), HasSubstr("overwrite")));
  EXPECT_EQ(content(), "precious");
  ASSERT_TRUE(Pipeline(with_file("overwrite=true"), context()).play());
  EXPECT_THAT(content(), StartsWith("\x93NUMPY"));
}

TEST_P(EveryWriter, ReplacesItsOwnFileAfterARestartOrASeekButNotThatOfAnotherElement) {
  Pipeline pipeline(with_file(), context());
  ASSERT_TRUE(pipeline.play());
  const std::string first = content();
  ASSERT_TRUE(pipeline.seek(GST_FORMAT_TIME, 0));
  ASSERT_TRUE(pipeline.play());
  EXPECT_EQ(content().size(), first.size());
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  ASSERT_TRUE(pipeline.play());
  EXPECT_TRUE(content() == first);
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  EXPECT_THAT(Pipeline(with_file(), context()).error(), HasSubstr("overwrite"));
}

TEST_P(EveryWriter, LeavesAValidFileWhenStoppedBeforeTheEnd) {
  ASSERT_TRUE(Pipeline(with_file(), context()).play());
  const std::string whole = content();
  std::filesystem::remove(path_);

  Pipeline pipeline(with_file(), context());
  const auto pad = own(gst_element_get_static_pad(pipeline["it"], "sink"));
  const GstPadProbeCallback divert_end = [](GstPad*, GstPadProbeInfo* passing, gpointer bus) {
    if (GST_EVENT_TYPE(passing->data) != GST_EVENT_EOS) return GST_PAD_PROBE_OK;
    gst_bus_post(GST_BUS(bus), gst_message_new_eos(nullptr));
    return GST_PAD_PROBE_DROP;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, divert_end, pipeline.bus().bus(),
                    nullptr);
  ASSERT_TRUE(pipeline.play());
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  EXPECT_TRUE(content() == whole);
}

class EverySource : public Conformance {};
DSP_FOR_EACH_CASE(EverySource, Role::source);

TEST_P(EverySource, DoesNotDependOnBlockSize) {
  const auto run = [&](const char* blocks) {
    Pipeline pipeline(in_pipeline(blocks), context());
    const Recording& output = pipeline.record("end");
    EXPECT_TRUE(pipeline.play());
    EXPECT_THAT(output.runs(), ElementsAre(frames()));
    EXPECT_TRUE(output.table);
    return output.bytes();
  };
  const std::string chosen = run("block-frames=0");
  EXPECT_TRUE(run("block-frames=1") == chosen);
  EXPECT_TRUE(run("block-frames=37") == chosen);
}

TEST_P(EverySource, SeeksInFramesFromTheEnd) {
  Pipeline pipeline(in_pipeline(), context());
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.play());
  for (GstElement* taker : {pipeline.get(), pipeline["it"]}) {
    ASSERT_TRUE(gst_element_seek(taker, 1, GST_FORMAT_DEFAULT, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_END, -600,
                                 GST_SEEK_TYPE_END, -1));
    ASSERT_TRUE(pipeline.play());
    EXPECT_THAT(output.runs(), ElementsAre(FrameRange{frames().second - 600, frames().second - 1}));
  }
}

TEST_P(EverySource, RefusesABlockBeyondTheLimitByName) {
  EXPECT_THAT(Pipeline(in_pipeline("block-frames=400000000"), context()).error(),
              AllOf(StartsWith("it: block-frames=400000000"), HasSubstr("2147483647")));
}

}  // namespace
}  // namespace dsp::gst::test
