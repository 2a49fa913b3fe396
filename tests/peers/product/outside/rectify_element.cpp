// An element that uses only the C library, with its own kernel: `rectify` sets negative samples to 0.
//
// Placed between gst-dsp's elements, it works on the samples in device memory, without copying them to the
// host. Its base class GstBaseTransform passes on the channel table, the frame indices and the timestamps.
#include <gst/base/gstbasetransform.h>
#include <gst/dsp/dsp.h>

#include <algorithm>

bool rectify_on_cuda(const float* x, float* y, std::size_t count, int device, void* stream);

struct Rectify {
  GstBaseTransform parent;
  GstDspContext* context;
};
struct RectifyClass {
  GstBaseTransformClass parent;
};
G_DEFINE_TYPE(Rectify, rectify, GST_TYPE_BASE_TRANSFORM)

namespace {

GstDspContext*& context_of(GstBaseTransform* self) { return reinterpret_cast<Rectify*>(self)->context; }

/// Returns true if there is no error. Otherwise it posts the error on the pipeline's bus.
bool succeeded(GstBaseTransform* self, const GError* error) {
  if (error) GST_ELEMENT_ERROR(self, RESOURCE, FAILED, ("%s", error->message), (nullptr));
  return !error;
}

bool run_kernel(GstDspContext* context, const float* x, float* y, std::size_t count) {
  if (gst_dsp_context_get_backend(context) == GST_DSP_BACKEND_CPU) {
    std::transform(x, x + count, y, [](float sample) { return std::max(sample, 0.0F); });
    return true;
  }
#ifdef WITH_CUDA
  return rectify_on_cuda(x, y, count, static_cast<int>(gst_dsp_context_get_device(context)),
                         gst_dsp_context_get_cuda_stream(context));
#else
  return false;
#endif
}

gboolean start(GstBaseTransform* self) {
  g_autoptr(GError) error = nullptr;
  context_of(self) = gst_dsp_context_find(GST_ELEMENT(self), &error);
  return succeeded(self, error);
}

gboolean stop(GstBaseTransform* self) {
  gst_clear_object(&context_of(self));
  return TRUE;
}

GstFlowReturn prepare_output(GstBaseTransform* self, GstBuffer* input, GstBuffer** output) {
  g_autoptr(GError) error = nullptr;
  *output = gst_dsp_buffer_new_device(context_of(self), gst_buffer_get_size(input), &error);
  if (!succeeded(self, error)) return GST_FLOW_ERROR;
  gst_buffer_copy_into(*output, input, GST_BUFFER_COPY_METADATA, 0, -1);
  return GST_FLOW_OK;
}

GstFlowReturn transform(GstBaseTransform* self, GstBuffer* input, GstBuffer* output) {
  GstDspContext* context = context_of(self);
  g_autoptr(GError) error = nullptr;
  GstDspDeviceMap x, y;
  if (gst_dsp_buffer_map_device(input, context, GST_MAP_READ, &x, &error)) {
    if (gst_dsp_buffer_map_device(output, context, GST_MAP_WRITE, &y, &error)) {
      if (!run_kernel(context, reinterpret_cast<const float*>(x.address), reinterpret_cast<float*>(y.address),
                      x.size / sizeof(float)))
        error = g_error_new_literal(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
                                    "the kernel did not start; build with nvcc, or choose backend=cpu");
      gst_dsp_buffer_unmap_device(output, &y);
    }
    gst_dsp_buffer_unmap_device(input, &x);
  }
  return succeeded(self, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

gboolean register_rectify(GstPlugin* plugin) {
  return gst_element_register(plugin, "rectify", GST_RANK_NONE, rectify_get_type());
}

}  // namespace

static void rectify_init(Rectify* /*self*/) {}

static void rectify_class_init(RectifyClass* type) {
  GstElementClass* element = GST_ELEMENT_CLASS(type);
  gst_element_class_set_static_metadata(element, "Rectifier", "Filter/Audio", "Sets negative samples to 0",
                                        "The gst-dsp authors");
  g_autoptr(GstCaps) caps = gst_caps_from_string("audio/x-raw(" GST_CAPS_FEATURE_MEMORY_DSP_DEVICE
                                                 "), format=F32LE, layout=interleaved");
  gst_element_class_add_pad_template(element,
                                     gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  type->parent.start = start;
  type->parent.stop = stop;
  type->parent.prepare_output_buffer = prepare_output;
  type->parent.transform = transform;
}

#define PACKAGE "rectify"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, rectify, "An example of an element for gst-dsp",
                  register_rectify, "1", "MIT/X11", PACKAGE, "gst-dsp")
