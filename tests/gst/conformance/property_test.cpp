// Conformance tests for every property of every element.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gst/controller/controller.h>

#include <cmath>
#include <thread>

#include "gst/base/property.h"
#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/harness.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;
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
  /// What a controller must give for the two. Empty for a text, which takes no controller.
  std::optional<std::pair<double, double>> levels;

  void set(GstElement* element, const std::string& value) const {
    gst_util_set_object_arg(G_OBJECT(element), name, value.c_str());
  }
};

Change change_of_choice(GParamSpec* spec, gint value) {
  const GEnumClass* type = G_PARAM_SPEC_ENUM(spec)->enum_class;
  const std::span values(type->values, type->n_values);
  const std::size_t before = std::ranges::find(values, value, &GEnumValue::value) - values.begin(),
                    after = (before + 1) % values.size();
  // A binding maps 0 to 1 onto the values of an enumeration, and rounds down.
  const auto level = [&](std::size_t place) { return std::min(1.0, (place + 0.5) / (values.size() - 1)); };
  return {spec->name, values[before].value_nick, values[after].value_nick, {{level(before), level(after)}}};
}

/// Half the number if its range allows that, and otherwise an end of the range. A flag is flipped.
Change change_of_number(const Option& option, double before) {
  double after = option.type == Option::Type::real ? before / 2 : std::trunc(before / 2);
  after = std::clamp(after, option.range.min, option.range.max);
  if (after == before) after = before == option.range.min ? option.range.max : option.range.min;
  if (option.type == Option::Type::flag) after = 1 - before;
  return {option.name, fmt::to_string(before), fmt::to_string(after), {{before, after}}};
}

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
        found.push_back(change_of_choice(spec, value));
      } else if (G_IS_PARAM_SPEC_STRING(spec)) {
        gchar* value = nullptr;
        g_object_get(element.get(), spec->name, &value, nullptr);
        if (const auto text = own(value))
          found.push_back({spec->name, text.get(), test_case().live_texts.at(spec->name)});
      } else {
        GValue read = G_VALUE_INIT;
        g_value_init(&read, spec->value_type);
        g_object_get_property(G_OBJECT(element.get()), spec->name, &read);
        const Option& option = *std::ranges::find(stage_named(test_case().element).options,
                                                  std::string_view(spec->name), &Option::name);
        const double value = std::get<double>(*to_option_value(option, read));
        // An example leaves at 0 a number that it does not use.
        if (value != 0 || option.type == Option::Type::flag) found.push_back(change_of_number(option, value));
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
DSP_FOR_CASES(EveryLiveProperty, with_live_properties());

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
    if (!change.levels) continue;
    Harness harness(it(), context());
    const auto steps = own(GST_TIMED_VALUE_CONTROL_SOURCE(gst_interpolation_control_source_new()));
    gst_timed_value_control_source_set(steps.get(), 0, change.levels->first);
    gst_timed_value_control_source_set(steps.get(), 45 * GST_MSECOND, change.levels->second);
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

}  // namespace
}  // namespace dsp::gst::test
