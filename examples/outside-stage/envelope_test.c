// Pushes five frames of one channel through `envelope`, in two buffers, and checks each output frame.
#include <gst/check/gstharness.h>

static void test_averages_across_buffers(void) {
  const float input[] = {3, -6, 0, 9, -3};
  // The first and the last sample are repeated beyond the ends.
  const float expected[] = {4, 3, 5, 4, 5};

  GstHarness* harness = gst_harness_new_parse("envelope radius=1");
  gst_harness_set_src_caps_str(harness, "audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate=1000");
  g_assert_cmpint(gst_harness_push(harness, gst_buffer_new_memdup(input, 2 * sizeof(float))), ==,
                  GST_FLOW_OK);
  g_assert_cmpint(gst_harness_push(harness, gst_buffer_new_memdup(input + 2, 3 * sizeof(float))), ==,
                  GST_FLOW_OK);
  // It looks one frame ahead.
  g_assert_cmpuint(gst_harness_query_latency(harness), ==, GST_MSECOND);
  gst_harness_push_event(harness, gst_event_new_eos());

  gsize size = 0;
  g_autofree float* output = (float*)gst_harness_take_all_data(harness, &size);
  g_assert_cmpuint(size, ==, sizeof expected);
  for (gsize frame = 0; frame < G_N_ELEMENTS(expected); ++frame)
    g_assert_cmpfloat_with_epsilon(output[frame], expected[frame], 1e-6);
  gst_harness_teardown(harness);
}

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/envelope/averages-across-buffers", test_averages_across_buffers);
  return g_test_run();
}
