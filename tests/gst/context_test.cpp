// Tests which context each element chooses. The device of the element's output memory shows the choice.
#include <gmock/gmock.h>

#include "gst/dsp/memory.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* any_source = "dsptestsrc channels=4 duration=0.02";
constexpr const char* any_filter = "dspiir lowpass=3000";

/// Plays a pipeline, and notes the device whose memory leaves each of the named elements.
class Watched : public Pipeline {
 public:
  explicit Watched(const std::string& description, GstDspContext* application = nullptr)
      : Pipeline(fmt::format(fmt::runtime(description), fmt::arg("source", any_source),
                             fmt::arg("filter", any_filter),
                             fmt::arg("a", "dspcontext name=a backend=cpu threads=1"),
                             fmt::arg("b", "dspcontext name=b backend=cpu threads=2")),
                 application) {}
  ~Watched() { gst_element_set_state(get(), GST_STATE_NULL); }

  /// For each element, the name of the dspcontext whose device it used; else "other" for one of `other`; else
  /// "?".
  std::vector<std::string> users(const std::vector<std::string>& names, GstDspContext* other = nullptr) {
    std::vector<Owned<GstBuffer>> last(names.size());
    for (std::size_t index = 0; index < names.size(); ++index) {
      const GstPadProbeCallback keep = [](GstPad*, GstPadProbeInfo* passing, gpointer place) {
        *static_cast<Owned<GstBuffer>*>(place) = retain(GST_BUFFER(passing->data));
        return GST_PAD_PROBE_REMOVE;
      };
      gst_pad_add_probe(own(gst_element_get_static_pad((*this)[names[index]], "src")).get(),
                        GST_PAD_PROBE_TYPE_BUFFER, keep, &last[index], nullptr);
    }
    EXPECT_TRUE(play());
    std::vector<std::string> found;
    found.reserve(last.size());
    for (const auto& buffer : last) found.push_back(owner_of(buffer.get(), other));
    return found;
  }

  /// What the pipeline itself remembers.
  Owned<GstDspContext> cached() {
    return own(gst_dsp_context_from_context(own(gst_element_get_context(get(), GST_DSP_CONTEXT_TYPE)).get()));
  }

  Owned<GstDspContext> offer_of(GstElement* element) {
    const auto query = own(gst_query_new_context(GST_DSP_CONTEXT_TYPE));
    GstContext* answer = nullptr;
    if (gst_pad_query(own(gst_element_get_static_pad(element, "src")).get(), query.get())) {
      gst_query_parse_context(query.get(), &answer);
    }
    return own(gst_dsp_context_from_context(answer));
  }

 private:
  std::string owner_of(GstBuffer* buffer, GstDspContext* other) {
    const auto holds = [&](GstDspContext* context) {
      return buffer && context && samples_on(stream_of(context).device(), buffer);
    };
    if (holds(other)) return "other";
    for (const char* name : {"a", "b"}) {
      const auto element = own(gst_bin_get_by_name(GST_BIN(get()), name));
      if (element && holds(offer_of(element.get()).get())) return name;
    }
    return holds(cached().get()) ? "cached" : "?";
  }
};

Owned<GstDspContext> cpu_context() { return own(gst_dsp_context_new(GST_DSP_BACKEND_CPU, 0, 0, nullptr)); }

TEST(Context, OneInTheMiddleServesEveryBranchAlsoAfterARestart) {
  Watched pipeline(
      "{source} name=s ! {filter} name=up ! {a} ! tee name=t ! queue ! {filter} name=one ! fakesink "
      "t. ! queue ! {filter} name=two ! fakesink  {source} name=apart ! fakesink");
  for (const GstState rest : {GST_STATE_READY, GST_STATE_NULL, GST_STATE_NULL}) {
    EXPECT_THAT(pipeline.users({"s", "up", "one", "two", "apart"}), Each("a"));
    ASSERT_TRUE(pipeline.set_state(rest));
  }
  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
}

TEST(Context, AnElementOfAnotherPluginFindsThatOfItsPath) {
  Watched pipeline("{source} ! {b} ! identity name=theirs ! fakesink  {source} ! {a} ! fakesink");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  const auto found = own(gst_dsp_context_find(pipeline["theirs"], nullptr));
  ASSERT_TRUE(found);
  EXPECT_EQ(found, pipeline.offer_of(pipeline["b"]));
}

TEST(Context, OneInsideATeeBranchServesTheSourceAndTheSibling) {
  Watched pipeline(
      "{source} name=s ! tee name=t ! queue ! {filter} name=sibling ! fakesink t. ! queue ! {a} ! fakesink");
  EXPECT_THAT(pipeline.users({"s", "sibling"}), Each("a"));
}

TEST(Context, OfTwoInSeriesTheFirstServesUpToTheSecond) {
  Watched pipeline("{source} name=s ! {a} ! {filter} name=between ! {b} ! {filter} name=after ! fakesink");
  EXPECT_THAT(pipeline.users({"s", "between", "after"}), ElementsAre("a", "a", "b"));
}

TEST(Context, TeeBranchesKeepTheirOwnAndTheSourceTakesTheFirst) {
  Watched pipeline(
      "{source} name=s ! tee name=t t.src_0 ! queue ! {a} ! {filter} name=one ! fakesink "
      "t.src_1 ! queue ! {b} ! {filter} name=two ! fakesink");
  EXPECT_THAT(pipeline.users({"s", "one", "two"}), ElementsAre("a", "a", "b"));
}

TEST(Context, AnElementOnNeitherOfTwoPathsWarnsAndSaysWhichItTook) {
  Watched pipeline("{source} ! {a} ! fakesink  {source} ! {b} ! fakesink  {source} name=apart ! fakesink");
  const std::string taken = pipeline.users({"apart"}).at(0);
  EXPECT_THAT(pipeline.bus().warnings(), ElementsAre(AllOf(StartsWith("apart: none of the 2 dspcontext"),
                                                           HasSubstr(", so " + taken + " was taken"))));
}

TEST(Context, EachBinServesItsOwnUnlinkedElements) {
  Watched pipeline(
      "( {source} ! {a} ! fakesink  {source} name=one ! fakesink ) ( {source} ! {b} ! fakesink  {source} "
      "name=two ! fakesink )");
  EXPECT_THAT(pipeline.users({"one", "two"}), ElementsAre("a", "b"));
  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
}

TEST(Context, WithoutAnyAllShareOneDefault) {
  Watched pipeline("{source} name=s ! {filter} name=f ! fakesink  {source} name=apart ! fakesink");
  EXPECT_THAT(pipeline.users({"s", "f", "apart"}), Each("cached"));
  EXPECT_EQ(pipeline.bus().count(GST_MESSAGE_HAVE_CONTEXT), 1);
}

TEST(Context, TheApplicationsServesAllAndOutlivesTheNullState) {
  const auto application = cpu_context();
  Watched pipeline("{source} name=s ! {filter} name=f ! fakesink", application.get());
  EXPECT_THAT(pipeline.users({"s", "f"}, application.get()), Each("other"));
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  EXPECT_THAT(pipeline.users({"s", "f"}, application.get()), Each("other"));
}

TEST(Context, OneThatIsNotPersistentIsGoneAfterTheNullState) {
  const auto application = cpu_context();
  Watched pipeline("{source} name=s ! {filter} name=f ! fakesink");
  gst_element_set_context(pipeline.get(), share(application.get(), false).get());
  EXPECT_THAT(pipeline.users({"s", "f"}, application.get()), Each("other"));
  ASSERT_TRUE(pipeline.set_state(GST_STATE_NULL));
  EXPECT_THAT(pipeline.users({"s", "f"}, application.get()), Each("cached"));
}

TEST(Context, AConfiguredElementBeatsTheApplicationOnItsPathsOnly) {
  const auto application = cpu_context();
  Watched pipeline("{source} name=s ! {a} ! {filter} name=f ! fakesink  {source} name=apart ! fakesink",
                   application.get());
  EXPECT_THAT(pipeline.users({"s", "f", "apart"}, application.get()), ElementsAre("a", "a", "other"));
}

TEST(Context, AnElementOnAutoAdoptsTheApplicationsDevice) {
  const auto application = cpu_context();
  Watched pipeline(
      "{source} name=s ! dspcontext name=plain ! dspcontext name=second stream=1 ! {filter} name=f ! "
      "fakesink",
      application.get());
  EXPECT_THAT(pipeline.users({"s", "f"}, application.get()), Each("other"));
  EXPECT_EQ(pipeline.offer_of(pipeline["plain"]), application);
  EXPECT_EQ(gst_dsp_context_get_stream(pipeline.offer_of(pipeline["second"]).get()), 1);
}

TEST(Context, ABusHandlerMayGiveOneButLosesToWhatABinRemembers) {
  const auto application = cpu_context();
  for (const auto& [line, expected] : {std::pair{"{source} name=s ! fakesink", "other"},
                                       {"{source} name=s ! fakesink  {source} ! {a} ! fakesink", "a"}}) {
    Watched pipeline(line);
    pipeline.bus().on_message = [&](GstMessage* message) {
      if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_NEED_CONTEXT)
        set_context(GST_ELEMENT(message->src), application.get());
    };
    EXPECT_THAT(pipeline.users({"s"}, application.get()), ElementsAre(expected));
  }
}

TEST(Context, ReachesAnElementThatIsAddedLater) {
  Watched pipeline("{source} ! {a} ! fakesink");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  const auto late = parse(fmt::format("( {} is-live=true name=late ! fakesink async=false )", any_source));
  gst_bin_add(GST_BIN(pipeline.get()), late.get());
  ASSERT_TRUE(gst_element_sync_state_with_parent(late.get()));
  EXPECT_THAT(pipeline.users({"late"}), ElementsAre("a"));
}

TEST(Context, ReachesAnElementThatDecodebinLinksLater) {
  Watched pipeline(
      "audiotestsrc num-buffers=4 ! wavenc ! decodebin ! {filter} name=f ! fakesink  {source} ! {a} ! "
      "fakesink");
  EXPECT_THAT(pipeline.users({"f"}), ElementsAre("a"));
}

TEST(Context, ABackEndThatIsAbsentIsAnErrorAndNoFallBack) {
  int absent = 0;
  for (const Backend backend : real_backends()) {
    const BackendSurvey found = survey(backend);
    if (found.is_usable()) continue;
    ++absent;
    Pipeline pipeline(
        fmt::format("{} ! dspcontext name=it backend={} ! fakesink", any_source, name_of(backend)));
    EXPECT_THAT(pipeline.error(),
                AllOf(StartsWith(fmt::format("it: backend={}", name_of(backend))), HasSubstr(found.problem)));
  }
  if (absent == 0) GTEST_SKIP() << "every back end is present";
}

using Contexts = OnEachContext;
DSP_ON_EACH_BACKEND(Contexts);

TEST_P(Contexts, DescribeThemselves) {
  const auto first = own(gst_dsp_context_new(static_cast<GstDspBackend>(GetParam()), 0, 1, nullptr));
  const auto second = own(gst_dsp_context_new_for_stream(first.get(), 3, nullptr));
  EXPECT_EQ(gst_dsp_context_get_backend(second.get()), static_cast<GstDspBackend>(GetParam()));
  EXPECT_EQ(gst_dsp_context_get_device(second.get()), 0);
  EXPECT_EQ(gst_dsp_context_get_device_name(second.get()), open_device({GetParam(), 0, 1})->info().name);
  EXPECT_EQ(gst_dsp_context_get_threads(second.get()), 1);
  EXPECT_EQ(gst_dsp_context_get_stream(second.get()), 3);
}

TEST_P(Contexts, NameADeviceThatIsNotThere) {
  GError* error = nullptr;
  EXPECT_EQ(gst_dsp_context_new(static_cast<GstDspBackend>(GetParam()), 99, 0, &error), nullptr);
  ASSERT_TRUE(error);
  EXPECT_THAT(own(error)->message, HasSubstr("device=99"));
}

std::string two_stages(Backend first, Backend second, const char* between) {
  return fmt::format(
      "dsptestsrc channels=7 duration=0.1 block-frames=100 ! dspcontext name=a backend={} ! dspiir "
      "highpass=300 ! {} "
      "dspcontext name=b backend={} stream=1 ! dspreference ! dspdownload ! fakesink name=end",
      name_of(first), between, name_of(second));
}

Recording on_one_stream(GstDspContext* context) {
  Pipeline pipeline(
      "dsptestsrc channels=7 duration=0.1 ! dspiir highpass=300 ! dspreference ! fakesink name=end", context);
  const Recording& output = pipeline.record("end");
  EXPECT_TRUE(pipeline.play());
  return output;
}

TEST_P(Contexts, OnTwoStreamsShareTheDeviceAndMoveNothingThroughTheHost) {
  Watched pipeline(two_stages(GetParam(), GetParam(), "queue !"));
  const Recording& output = pipeline.record("end");
  ASSERT_TRUE(pipeline.play());
  EXPECT_TRUE(agree(output, on_one_stream(context())));

  const auto first = pipeline.offer_of(pipeline["a"]), second = pipeline.offer_of(pipeline["b"]);
  EXPECT_EQ(&stream_of(first.get()).device(), &stream_of(second.get()).device());
  EXPECT_NE(&stream_of(first.get()), &stream_of(second.get()));
  EXPECT_LT(count_of(first.get(), "downloaded-bytes"), output.bytes().size() * 3 / 2);
}

TEST_P(Contexts, OnDifferentBackEndsHandTheDataOverByThemselves) {
  for (const auto& [first, second] : {std::pair{GetParam(), Backend::cpu}, {Backend::cpu, GetParam()}}) {
    Pipeline pipeline(two_stages(first, second, ""));
    const Recording& output = pipeline.record("end");
    ASSERT_TRUE(pipeline.play());
    EXPECT_TRUE(agree(output, on_one_stream(context())));
  }
}

}  // namespace
}  // namespace dsp::gst::test
