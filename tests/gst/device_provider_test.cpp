#include <gmock/gmock.h>

#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

std::vector<Owned<GstDevice>> monitored_devices() {
  const auto monitor = own(gst_device_monitor_new());
  gst_device_monitor_add_filter(monitor.get(), "Compute/Dsp", nullptr);
  GList* list = gst_device_monitor_get_devices(monitor.get());
  std::vector<Owned<GstDevice>> devices;
  for (const GList* item = list; item; item = item->next) devices.push_back(own(GST_DEVICE(item->data)));
  g_list_free(list);
  return devices;
}

TEST(DeviceProvider, ListsEveryDeviceAndMakesTheContextThatOpensIt) {
  std::vector<std::string> surveyed, opened;
  for (const Backend backend : real_backends()) {
    for (const DeviceInfo& info : survey(backend).devices)
      surveyed.push_back(fmt::format("{} {} {}", name_of(backend), info.index, info.name));
  }
  for (const auto& device : monitored_devices()) {
    const auto pipeline = own(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
    gst_bin_add(GST_BIN(pipeline.get()), gst_device_create_element(device.get(), nullptr));
    ASSERT_EQ(gst_element_set_state(pipeline.get(), GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
    const auto context = own(gst_dsp_context_from_context(
        own(gst_element_get_context(pipeline.get(), GST_DSP_CONTEXT_TYPE)).get()));
    ASSERT_TRUE(context);
    const DeviceInfo& info = stream_of(context.get()).device().info();
    EXPECT_EQ(info.name, own(gst_device_get_display_name(device.get())).get());
    opened.push_back(fmt::format("{} {} {}", name_of(info.backend), info.index, info.name));
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  }
  EXPECT_THAT(opened, testing::UnorderedElementsAreArray(surveyed));
}

TEST(DeviceProvider, ReconfiguresOnlyAContextElement) {
  const auto devices = monitored_devices();
  EXPECT_TRUE(gst_device_reconfigure_element(devices.at(0).get(), parse("dspcontext").get()));
  EXPECT_FALSE(gst_device_reconfigure_element(devices.at(0).get(), parse("dspupload").get()));
}

}  // namespace
}  // namespace dsp::gst::test
