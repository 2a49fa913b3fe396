#include "gst/base/stages/stage_plugin.h"

#include <set>

#include "gst/base/stages/stage_element.h"
#include "gst/dsp/errors.h"

namespace dsp::gst {
namespace {

void warn_of_refusal(GstPlugin* plugin, const std::string& reason) {
  const char* file = gst_plugin_get_filename(plugin);
  g_log("gst-dsp", G_LOG_LEVEL_WARNING, "The plugin %s is refused: %s",
        file ? file : gst_plugin_get_name(plugin), reason.c_str());
}

void check_outside_name(const char* name) {
  if (!name || !g_regex_match_simple(R"(^[a-z][a-z0-9_]*\z)", name, {}, {})) {
    fail(ErrorCode::settings, "the name \"{}\" must be a small letter, and then small letters, digits or _",
         name ? name : "");
  }
  if (g_str_has_prefix(name, "dsp"))
    fail(ErrorCode::settings, "{} begins with dsp, as only gst-dsp's own elements may; rename it", name);
}

/// GLib would crash on some of these mistakes, and ignore the others.
void check_outside_options(const StageInfo& stage) {
  std::set<std::string_view> taken{"name", "parent", "statistics"};
  for (const Option& option : stage.options) {
    const char* name = option.name ? option.name : "";
    if (!g_regex_match_simple(R"(^[a-z][a-z0-9-]*\z)", name, {}, {})) {
      fail(ErrorCode::settings,
           "{}: the option \"{}\" must be named with a small letter, and then small letters, digits or -",
           stage.name, name);
    }
    if (!taken.insert(name).second)
      fail(ErrorCode::settings, "{} has a property {} already; rename the option", stage.name, name);
    if (!option.help) fail(ErrorCode::settings, "{}: the option {} needs a help text", stage.name, name);
    if (option.type == Option::Type::choice &&
        std::ranges::count(option.choices.values, std::get<double>(option.initial), &Choice::value) == 0)
      fail(ErrorCode::settings, "{}: the default of {} is not among its choices", stage.name, name);
  }
}

}  // namespace

bool accepts_plugin(GstPlugin* plugin, const char* build) {
  if (std::string_view(build) == DSP_BUILD) return true;
  warn_of_refusal(plugin, fmt::format("it was built for gst-dsp {}, and this is gst-dsp {}; build it again, "
                                      "from clean, against this one",
                                      build, DSP_BUILD));
  return false;
}

bool add_outside_stage(GstPlugin* plugin, StageInfo (*describe)()) {
  try {
    StageInfo stage = describe();
    check_outside_name(stage.name);
    if (!stage.title || !stage.summary)
      fail(ErrorCode::settings, "{} needs a title and a summary", stage.name);
    check_outside_options(stage);
    // GTypes have one namespace, in which another plugin's "Mode" would lend its values to this one's.
    for (Option& option : stage.options)
      option.choices.type_name = g_intern_string(fmt::format("_{}_{}", stage.name, option.name).c_str());
    return add_stage_element(plugin, add_stage(std::move(stage)));
  } catch (...) {
    warn_of_refusal(plugin, current_error()->message);
    return false;
  }
}

}  // namespace dsp::gst
