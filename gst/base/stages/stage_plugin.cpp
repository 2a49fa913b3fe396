#include "gst/base/stages/stage_plugin.h"

#include "gst/dsp/errors.h"
#include "gst/elements/stage_element.h"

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
    // GTypes have one namespace, in which another plugin's "Mode" would lend its values to this one's.
    for (Option& option : stage.options) {
      if (const char*& type = option.choices.type_name)
        type = g_intern_string(fmt::format("_{}_{}", stage.name, type).c_str());
    }
    return add_stage_element(plugin, add_stage(std::move(stage)));
  } catch (...) {
    warn_of_refusal(plugin, current_error()->message);
    return false;
  }
}

}  // namespace dsp::gst
