// Conformance tests for every property of every element.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gst/controller/controller.h>

#include <thread>

#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/harness.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

bool is_live(const GParamSpec* spec) { return (spec->flags & GST_PARAM_MUTABLE_PLAYING) != 0; }

TEST(EveryProperty, IsExplainedAndSaysWhenItMayChange) {
  for (const Case& test_case : cases(Role::any)) {
    for (GParamSpec* spec : own_properties(test_case.element)) {
      SCOPED_TRACE(test_case.element + " " + spec->name);
      const std::string blurb = g_param_spec_get_blurb(spec);
      EXPECT_GE(blurb.size(), 15);
      // gst-inspect-1.0 prints question marks for the rest where the locale is C.
      EXPECT_TRUE(g_str_is_ascii(blurb.c_str()));
      const bool is_ready = (spec->flags & GST_PARAM_MUTABLE_READY) != 0;
      EXPECT_EQ(is_live(spec) + is_ready + blurb.ends_with("NULL state)"), 1);
      EXPECT_EQ(is_live(spec) && !G_IS_PARAM_SPEC_STRING(spec), (spec->flags & GST_PARAM_CONTROLLABLE) != 0);
    }
  }
}

TEST(ATextProperty, ReadsBackAsItWasSet) {
  const auto element = parse("dspiir");
  for (const char* text : {"48,52", "", static_cast<const char*>(nullptr)}) {
    gchar* read = nullptr;
    g_object_set(element.get(), "bandstop", text, nullptr);
    g_object_get(element.get(), "bandstop", &read, nullptr);
    EXPECT_STREQ(own(read).get(), text);
  }
}

std::optional<std::string> out_of_range(GParamSpec* spec) {
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return fmt::format("{}", G_PARAM_SPEC_DOUBLE(spec)->minimum * 2 - 1e9);
  if (G_IS_PARAM_SPEC_INT(spec)) return fmt::format("{}", G_PARAM_SPEC_INT(spec)->minimum - 1);
  if (G_IS_PARAM_SPEC_INT64(spec)) return fmt::format("{}", G_PARAM_SPEC_INT64(spec)->minimum - 1);
  return std::nullopt;
}

class EveryElement : public Conformance {};
DSP_FOR_EACH_CASE(EveryElement, Role::any);

TEST_P(EveryElement, RefusesANumberOutOfRangeByNameInsteadOfRunningOnTheDefault) {
  for (GParamSpec* spec : own_properties(test_case().element)) {
    if (const auto value = out_of_range(spec)) {
      Pipeline pipeline(in_pipeline(fmt::format("{}={}", spec->name, *value)), context());
      EXPECT_THAT(pipeline.error(),
                  StartsWith(fmt::format("it: {}={} is outside the range", spec->name, *value)));
    }
  }
}

/// A property that may change while playing, and a value near the one it has.
struct Change {
  const char* name;
  std::string before, after;
  bool is_controllable = true;

  void set(GstElement* element, const std::string& value) const {
    gst_util_set_object_arg(G_OBJECT(element), name, value.c_str());
  }
};

class EveryLiveProperty : public Conformance {
 protected:
  std::vector<Change> changes() {
    const auto element = parse(it());
    std::vector<Change> found;
    for (GParamSpec* spec : own_properties(test_case().element)) {
      if (!is_live(spec)) continue;
      if (G_IS_PARAM_SPEC_ENUM(spec)) {
        gint value = 0;
        g_object_get(element.get(), spec->name, &value, nullptr);
        found.push_back({spec->name, fmt::to_string(value), value == 0 ? "1" : "0"});
      } else if (G_IS_PARAM_SPEC_STRING(spec)) {
        gchar* value = nullptr;
        g_object_get(element.get(), spec->name, &value, nullptr);
        if (const auto text = own(value))
          found.push_back({spec->name, text.get(), test_case().live_texts.at(spec->name), false});
      } else {
        EXPECT_TRUE(G_IS_PARAM_SPEC_DOUBLE(spec)) << "say here how to change " << spec->name;
        gdouble value = 0;
        g_object_get(element.get(), spec->name, &value, nullptr);
        // An example leaves at 0 what it does not use.
        if (value != 0) found.push_back({spec->name, fmt::to_string(value), fmt::to_string(value / 2)});
      }
    }
    return found;
  }

  Recording changed_at_1500(const Change& change) {
    Harness harness(it(), context());
    harness.announce(input_);
    harness.push(input_, {0, 1500}, 500);
    change.set(harness.element(), change.after);
    harness.push(input_, {1500, all}, 500);
    EXPECT_THAT(harness.bus().warnings(), IsEmpty());
    return harness.end();
  }

  TestSignal input_;
};

std::vector<Case> with_live_properties() {
  auto filters = cases(Role::filter);
  std::erase_if(filters,
                [](const Case& one) { return std::ranges::none_of(own_properties(one.element), is_live); });
  return filters;
}
INSTANTIATE_TEST_SUITE_P(, EveryLiveProperty,
                         testing::Combine(testing::ValuesIn(real_backends()),
                                          testing::ValuesIn(with_live_properties())),
                         trial_name);

TEST_P(EveryLiveProperty, TakesEffectWithoutLosingAFrame) {
  Harness unchanged(it(), context());
  unchanged.run(input_);
  for (const Change& change : changes()) {
    const Recording output = changed_at_1500(change);
    EXPECT_THAT(output.runs(), ElementsAre(frames())) << change.name;
    EXPECT_FALSE(agree(output, unchanged.output())) << change.name;
  }
}

TEST_P(EveryLiveProperty, FollowsAControllerAtTheNextBlock) {
  for (const Change& change : changes()) {
    if (!change.is_controllable) continue;
    Harness harness(it(), context());
    const auto steps = own(GST_TIMED_VALUE_CONTROL_SOURCE(gst_interpolation_control_source_new()));
    // A binding maps 0 to 1 onto the values of an enumeration, which here has two.
    gst_timed_value_control_source_set(steps.get(), 0, std::stod(change.before));
    gst_timed_value_control_source_set(steps.get(), 45 * GST_MSECOND, std::stod(change.after));
    GstObject* element = GST_OBJECT(harness.element());
    ASSERT_TRUE(gst_object_add_control_binding(
        element,
        gst_direct_control_binding_new_absolute(element, change.name, GST_CONTROL_SOURCE(steps.get()))));
    EXPECT_TRUE(agree(harness.run(input_), changed_at_1500(change))) << change.name;
  }
}

TEST_P(EveryLiveProperty, MayChangeFromAnotherThread) {
  Harness harness(it(), context());
  const std::jthread meddler([&, all_changes = changes()](const std::stop_token& stop) {
    for (bool is_odd = false; !stop.stop_requested(); is_odd = !is_odd) {
      for (const Change& change : all_changes)
        change.set(harness.element(), is_odd ? change.before : change.after);
      std::this_thread::yield();
    }
  });
  EXPECT_THAT(harness.run(input_, 37).runs(), ElementsAre(frames()));
  EXPECT_THAT(harness.bus().warnings(), IsEmpty());
}

class ARunningFilter : public OnEachContext {
 protected:
  /// Expects one warning, and the output and the properties that there would have been.
  void expect_refusal(const char* name, const char* value, const testing::Matcher<std::string>& warning) {
    constexpr const char* filter = "dspiir name=it lowpass=6000";
    const TestSignal input;
    Harness harness(filter, context()), untouched(filter, context());
    harness.announce(input);
    harness.push(input, {0, 1500}, 500);
    gst_util_set_object_arg(G_OBJECT(harness.element()), name, value);
    harness.push(input, {1500, all}, 500);
    EXPECT_TRUE(agree(harness.end(), untouched.run(input)));
    EXPECT_THAT(harness.bus().warnings(), ElementsAre(warning));
    double lowpass = 0;
    int order = 0;
    g_object_get(harness.element(), "lowpass", &lowpass, "order", &order, nullptr);
    EXPECT_EQ(lowpass, 6000);
    EXPECT_EQ(order, 5);
  }
};
DSP_ON_EACH_BACKEND(ARunningFilter);

TEST_P(ARunningFilter, GoesOnWhenAValueCannotWork) {
  expect_refusal("lowpass", "20000",
                 AllOf(StartsWith("it: lowpass=20000 is not below half"), HasSubstr("stay in force")));
  expect_refusal("lowpass", "-1", StartsWith("it: lowpass=-1 is outside the range"));
}

TEST_P(ARunningFilter, SaysThatAFixedPropertyWaitsForTheNextStart) {
  expect_refusal("order", "2", StartsWith("it: order cannot change while the element runs"));
}

}  // namespace
}  // namespace dsp::gst::test
