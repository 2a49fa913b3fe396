#include "tests/gst/harness/run_tests.h"

#include <gst/gst.h>
#include <gtest/gtest.h>

#include <cstdio>

#include "gst/dsp/owned.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/lsan_interface.h>
#define CHECKS_LEAKS
// GLib and GStreamer never free some of what they make as they load and start.
[[gnu::used, gnu::section(".preinit_array")]] static void (*const before_any_library)() = __lsan_disable;
#endif
#endif

int dsp::gst::test::run_tests(int argc, char** argv, const std::function<bool()>& prepare) {
  // The conformance suite asks the plugin for its elements while GoogleTest starts.
  gst_init(nullptr, nullptr);
#ifdef CHECKS_LEAKS
  __lsan_enable();
#endif
  if (!own(gst_registry_find_plugin(gst_registry_get(), "dsp"))) {
    std::fputs("The plugin dsp was not found. Set GST_PLUGIN_PATH to the folder of libgstdsp.so.\n", stderr);
    return 1;
  }
  if (prepare && !prepare()) return 1;
  g_log_set_default_handler(
      [](const gchar* domain, GLogLevelFlags level, const gchar* message, gpointer) {
        if ((level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING)) != 0) {
          ADD_FAILURE() << (domain ? domain : "GLib") << ": " << message;
        }
      },
      nullptr);
  testing::InitGoogleTest(&argc, argv);
  const int result = RUN_ALL_TESTS();
  // The leaks tracer reports here.
  gst_deinit();
  return testing::UnitTest::GetInstance()->Failed() ? 1 : result;
}
