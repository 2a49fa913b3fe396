#include "tests/gst/conformance/cases.h"

#include <cmath>

#include "core/io/file/parameter_file.h"

namespace dsp::gst::test {
namespace {

bool plays(const Specimen& specimen, Role role) {
  // dspcontext looks at no data; context_test.cpp has its promises.
  if (role > Role::stage && specimen.element == "dspcontext") return false;
  switch (role) {
    case Role::filter:
      // One that takes events is tried behind a detector, in whole pipelines.
      return specimen.has_input && specimen.has_output && !specimen.takes_events;
    case Role::source:
      return !specimen.has_input;
    case Role::sink:
      return !specimen.has_output;
    case Role::taker:
      return specimen.has_input;
    case Role::any:
    case Role::stage:
      break;
  }
  return true;
}

Specimen inspect(GstElementFactory* factory) {
  Specimen specimen{{GST_OBJECT_NAME(factory)}};
  for (const GList* item = gst_element_factory_get_static_pad_templates(factory); item; item = item->next) {
    const auto* pad = static_cast<GstStaticPadTemplate*>(item->data);
    (pad->direction == GST_PAD_SRC ? specimen.has_output : specimen.has_input) = true;
    if (pad->direction == GST_PAD_SINK)
      specimen.takes_events = g_str_has_prefix(pad->static_caps.string, "application/");
  }
  return specimen;
}

}  // namespace

std::vector<Specimen> specimens(Role role) {
  std::vector<Specimen> found;
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "dsp");
  for (const GList* item = features; item; item = item->next) {
    if (!GST_IS_ELEMENT_FACTORY(item->data)) continue;
    Specimen specimen = inspect(GST_ELEMENT_FACTORY(item->data));
    if (!plays(specimen, role)) continue;
    const std::size_t before = found.size();
    for (const Recipe& recipe : recipes()) {
      if (recipe.element == specimen.element) static_cast<Recipe&>(found.emplace_back(specimen)) = recipe;
    }
    if (found.size() == before) found.push_back(specimen);
  }
  gst_plugin_feature_list_free(features);
  std::erase_if(found, [&](const Specimen& one) { return role != Role::any && !one.tested_in.empty(); });
  std::ranges::sort(found, {}, [](const Specimen& one) { return one.element + one.label; });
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
  const auto& [backend, specimen] = trial.param;
  return fmt::format("{}{}{}_{}", specimen.element, specimen.label.empty() ? "" : "_", specimen.label,
                     name_of(backend));
}

void Conformance::SetUp() {
  const BackendSurvey found = survey(backend());
  if (found.devices.empty()) GTEST_SKIP() << found.problem;
  context_ = new_context(OnEachBackend::shared_device(backend()).shared_from_this());
  scratch_.write("input.dat", std::string(TestSignal().bytes()));
  Parameters templates{{5, 11, 6}, std::vector<double>(330)};
  // Four fit the test signal's spikes by 48 standard deviations. The last, a lone sample, fits by 27, so that
  // it takes a lower threshold to fire.
  for (int row = 0; row < 44; ++row)
    templates.values[row * 6 + row / 11] = -300 * std::exp(-std::pow(row % 11 - 5, 2) / 8);
  templates.values[49 * 6 + 4] = -300;
  save_parameters({"", scratch_ / "templates.npy", false, std::make_shared<OwnFiles>()}, templates);
}

std::string Conformance::it() const {
  const std::string properties =
      fmt::format(fmt::runtime(specimen().properties), fmt::arg("dir", (scratch_ / "").string()));
  return fmt::format("{} name=it {}", specimen().element, properties);
}

std::string Conformance::in_pipeline(const std::string& more_properties) const {
  std::string line;
  if (specimen().has_input) line += fmt::format("dsptestsrc {} ! ", short_source);
  if (specimen().takes_events) {
    // A CSV file has no room for waveforms.
    line += fmt::format("dspdetect {} {} ! ", short_detector,
                        specimen().has_output ? "before=0.0002 after=0.0002" : "");
  }
  return fmt::format("{}{} {}{}", line, it(), more_properties,
                     specimen().has_output ? " ! fakesink name=end" : "");
}

}  // namespace dsp::gst::test
