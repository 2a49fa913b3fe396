// The device provider. For each device, `gst_device_create_element` makes a dspcontext that selects it.
#include "gst/elements/device_provider.h"

#include "core/device/backends.h"
#include "gst/dsp/errors.h"

namespace dsp::gst {
namespace {

constexpr const char* device_class = "Compute/Dsp";

gboolean point_at_device(GstDevice* device, GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory || !g_str_equal(GST_OBJECT_NAME(factory), "dspcontext")) return FALSE;
  if (GST_STATE(element) != GST_STATE_NULL) return FALSE;
  const auto properties = own(gst_device_get_properties(device));
  gst_util_set_object_arg(G_OBJECT(element), "backend",
                          gst_structure_get_string(properties.get(), "backend"));
  g_object_set_property(G_OBJECT(element), "device", gst_structure_get_value(properties.get(), "device"));
  return TRUE;
}

GType device_type() {
  const GClassInitFunc init = [](gpointer type, gpointer) {
    GST_DEVICE_CLASS(type)->reconfigure_element = point_at_device;
    GST_DEVICE_CLASS(type)->create_element = [](GstDevice* device, const gchar* name) {
      GstElement* element = gst_element_factory_make("dspcontext", name);
      if (element) point_at_device(device, element);
      return element;
    };
  };
  static const GType type = g_type_register_static_simple(
      GST_TYPE_DEVICE, "GstDspDevice", sizeof(GstDeviceClass), init, sizeof(GstDevice), nullptr, {});
  return type;
}

gpointer new_device(const DeviceInfo& info) {
  const auto properties = own(gst_structure_new(
      "dsp-device", "backend", G_TYPE_STRING, std::string(name_of(info.backend)).c_str(),  //
      "device", G_TYPE_INT, info.index, "software", G_TYPE_BOOLEAN, gboolean{info.is_software},
      "memory-bytes", G_TYPE_UINT64, guint64{info.limits.memory_bytes}, nullptr));
  return g_object_new(device_type(), "display-name", info.name.c_str(), "device-class", device_class, "caps",
                      own(gst_caps_new_any()).get(), "properties", properties.get(), nullptr);
}

GList* list_devices(GstDeviceProvider* /*provider*/) {
  return or_error(nullptr, [] {
    GList* devices = nullptr;
    for (const Backend backend : real_backends()) {
      for (const DeviceInfo& info : survey(backend).devices) {
        if (info.problem.empty()) devices = g_list_append(devices, new_device(info));
      }
    }
    return devices;
  });
}

}  // namespace

gboolean register_device_provider(GstPlugin* plugin) {
  const GClassInitFunc init = [](gpointer type, gpointer) {
    GST_DEVICE_PROVIDER_CLASS(type)->probe = list_devices;
    gst_device_provider_class_set_static_metadata(
        GST_DEVICE_PROVIDER_CLASS(type), "Signal processing devices", device_class,
        "Lists the processors and GPUs that a dspcontext can choose", "The gst-dsp authors");
  };
  const GType type = g_type_register_static_simple(GST_TYPE_DEVICE_PROVIDER, "GstDspDeviceProvider",
                                                   sizeof(GstDeviceProviderClass), init,
                                                   sizeof(GstDeviceProvider), nullptr, {});
  return gst_device_provider_register(plugin, "dspdeviceprovider", GST_RANK_MARGINAL, type);
}

}  // namespace dsp::gst
