// gst-dsp-conformance: runs the conformance suite on gst-dsp's elements, or on the stages of another plugin.
#include <cstdio>

#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/run_tests.h"

namespace dsp::gst::test {
namespace {

constexpr const char* usage =
    R"(usage: gst-dsp-conformance [PLUGIN] [--gtest_filter=PATTERN] [GOOGLETEST_OPTION...]

Checks that each stage of a plugin keeps the promises of gst-dsp's elements, on each back end that is usable.
PLUGIN is a file such as libgstemg.so, or a plugin's name. Without it, gst-dsp's own elements are checked.
A test is named SUITE.CLAIM/ELEMENT_BACKEND, so the pattern '*_cpu' chooses one back end.
)";

bool choose_plugin(const char* file_or_name) {
  GError* error = nullptr;
  const auto plugin = own(g_str_has_suffix(file_or_name, ".so") ? gst_plugin_load_file(file_or_name, &error)
                                                                : gst_plugin_load_by_name(file_or_name));
  if (!plugin) {
    std::fprintf(stderr, "gst-dsp-conformance: cannot load the plugin %s: %s\n", file_or_name,
                 error ? own(error)->message : "give its file, or add its folder to GST_PLUGIN_PATH");
    return false;
  }
  tested_plugin() = gst_plugin_get_name(plugin.get());
  if (!cases(Role::registered).empty()) return true;
  std::fprintf(stderr, "gst-dsp-conformance: the plugin %s has no stage with an example\n", file_or_name);
  return false;
}

}  // namespace
}  // namespace dsp::gst::test

int main(int argc, char** argv) {
  using namespace dsp::gst::test;
  const char* plugin = nullptr;
  for (const char* word : std::span(argv, argc).subspan(1)) {
    if (g_str_has_prefix(word, "--gtest_")) continue;
    const bool wants_help = word == std::string_view("--help");
    if (wants_help || word[0] == '-' || std::exchange(plugin, word)) {
      std::fputs(usage, wants_help ? stdout : stderr);
      return wants_help ? 0 : 2;
    }
  }
  return run_tests(argc, argv, [plugin] { return !plugin || choose_plugin(plugin); });
}
