#include "tests/gst/conformance/cases.h"

#include <cmath>

#include "core/io/file/parameter_file.h"

namespace dsp::gst::test {
namespace {

/// An element that is no stage runs on its defaults, unless it is listed here.
std::vector<Example> examples_of(const std::string& element) {
  if (const StageInfo* stage = find_stage(element)) return stage->examples;
  std::map<std::string, std::string> options{
      {"dspeventsink", "location={dir}/events.csv"},
      {"dspeventsrc", "location={dir}/input.csv rate=30000 block-frames=500"},
      {"dspfilesink", "location={dir}/signal.npy"},
      {"dspfilesrc", "location={dir}/input.dat channels=6 rate=30000 format=F32LE block-frames=500"},
      {"dsptestsrc", short_source}};
  return {{options[element]}};
}

std::string separate_tests_of(const std::string& element) {
  std::map<std::string, std::string> tests{{"dsppay", "payloader_test.cpp, test_packets.py"},
                                           {"dspdepay", "payloader_test.cpp, test_packets.py"},
                                           {"dspgate", "gate_test.cpp, test_gate.py"},
                                           {"dsplslsrc", "test_lsl.py"},
                                           {"dsplslsink", "test_lsl.py"},
                                           {"dspmarkersrc", "test_inserting_markers.py"},
                                           {"dspscope", "payloader_test.cpp, test_scope.py"}};
  return tests[element];
}

bool plays(const Case& test_case, Role role) {
  // dspcontext looks at no data; context_test.cpp has its promises.
  if (role > Role::stage && test_case.element == "dspcontext") return false;
  switch (role) {
    case Role::filter:
      // One that takes events is tried behind a detector, in whole pipelines.
      return test_case.has_input && test_case.has_output && !test_case.takes_events;
    case Role::source:
      return !test_case.has_input;
    case Role::sink:
      return !test_case.has_output;
    case Role::taker:
      return test_case.has_input;
    case Role::registered:
      return find_stage(test_case.element) != nullptr;
    case Role::any:
    case Role::stage:
      break;
  }
  return true;
}

Case inspect(GstElementFactory* factory) {
  Case test_case{.element = GST_OBJECT_NAME(factory)};
  for (const GList* item = gst_element_factory_get_static_pad_templates(factory); item; item = item->next) {
    const auto* pad = static_cast<GstStaticPadTemplate*>(item->data);
    (pad->direction == GST_PAD_SRC ? test_case.has_output : test_case.has_input) = true;
    if (pad->direction == GST_PAD_SINK && std::string_view(pad->name_template) != "events")
      test_case.takes_events = g_str_has_prefix(pad->static_caps.string, "application/");
  }
  const StageInfo* stage = find_stage(test_case.element);
  test_case.takes_markers = stage && stage->ports.takes_markers;
  test_case.tested_in = separate_tests_of(test_case.element);
  return test_case;
}

}  // namespace

std::string& tested_plugin() {
  static std::string name = "dsp";
  return name;
}

std::vector<Case> cases(Role role) {
  std::vector<Case> found;
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), tested_plugin().c_str());
  for (const GList* item = features; item; item = item->next) {
    if (!GST_IS_ELEMENT_FACTORY(item->data)) continue;
    Case test_case = inspect(GST_ELEMENT_FACTORY(item->data));
    if (!plays(test_case, role) || (tested_plugin() != "dsp" && !find_stage(test_case.element))) continue;
    for (const Example& example : examples_of(test_case.element))
      static_cast<Example&>(found.emplace_back(test_case)) = example;
  }
  gst_plugin_feature_list_free(features);
  std::erase_if(found, [&](const Case& one) { return role != Role::any && !one.tested_in.empty(); });
  std::ranges::sort(found, {}, [](const Case& one) { return one.element + one.label; });
  return found;
}

std::vector<GParamSpec*> own_properties(const std::string& element) {
  const auto instance = parse(element);
  guint count = 0;
  GParamSpec** listed = g_object_class_list_properties(G_OBJECT_GET_CLASS(instance.get()), &count);
  std::vector<GParamSpec*> specs(listed, listed + count);
  g_free(listed);
  std::erase_if(specs, [&](GParamSpec* spec) {
    return spec->owner_type != G_OBJECT_TYPE(instance.get()) || (spec->flags & G_PARAM_WRITABLE) == 0;
  });
  return specs;
}

std::string trial_name(const testing::TestParamInfo<Trial>& trial) {
  const auto& [backend, test_case] = trial.param;
  return fmt::format("{}{}{}_{}", test_case.element, test_case.label.empty() ? "" : "_", test_case.label,
                     name_of(backend));
}

void Conformance::SetUp() {
  const BackendSurvey found = survey(backend());
  if (!found.is_usable()) GTEST_SKIP() << found.problem;
  context_ = new_context(OnEachBackend::shared_device(backend()).shared_from_this());
  scratch_.write("input.dat", std::string(TestSignal().bytes()));
  // Its six lists make blocks as wide as the test signal's.
  scratch_.write("input.csv",
                 "frame,time,channel,amplitude\n0,0,0,1\n1500,0.05,5,-1\n2999,0.099966667,2,1\n");
  Array templates{{5, 11, 6}, std::vector<double>(330)};
  // Four fit the test signal's spikes by 48 standard deviations. The last, a lone sample, fits by 27, so that
  // it takes a lower threshold to fire.
  for (int row = 0; row < 44; ++row)
    templates.values[row * 6 + row / 11] = -300 * std::exp(-std::pow(row % 11 - 5, 2) / 8);
  templates.values[49 * 6 + 4] = -300;
  save_parameters({"", scratch_ / "templates.npy", false, std::make_shared<OwnFiles>()}, templates);
}

std::string Conformance::it() const {
  const std::string properties =
      fmt::format(fmt::runtime(test_case().options), fmt::arg("dir", (scratch_ / "").string()));
  return fmt::format("{} name=it {}", test_case().element, properties);
}

std::string Conformance::in_pipeline(const std::string& more_properties) const {
  std::string line;
  if (test_case().has_input) line += fmt::format("dsptestsrc {} ! ", short_source);
  if (test_case().takes_events) {
    // A CSV file has no room for waveforms.
    line += fmt::format("dspdetect {} {} ! ", short_detector,
                        test_case().has_output ? "before=0.0002 after=0.0002" : "");
  }
  return fmt::format("{}{} {}{}", line, it(), more_properties,
                     test_case().has_output ? " ! fakesink name=end" : "");
}

}  // namespace dsp::gst::test
