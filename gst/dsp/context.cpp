#include "gst/dsp/context.h"

#include <algorithm>
#include <optional>

#include "core/run/check/choose_device.h"
#include "gst/dsp/context_search.h"
#include "gst/dsp/errors.h"

using namespace dsp;
using namespace dsp::gst;

static_assert(GST_DSP_BACKEND_AUTO == static_cast<int>(Backend::automatic) &&
              GST_DSP_BACKEND_CPU == static_cast<int>(Backend::cpu) &&
              GST_DSP_BACKEND_CUDA == static_cast<int>(Backend::cuda) &&
              GST_DSP_BACKEND_VULKAN == static_cast<int>(Backend::vulkan) &&
              GST_DSP_BACKEND_HIP == static_cast<int>(Backend::hip));

struct _GstDspContext {
  GstObject parent;
  std::shared_ptr<Device> device;
  Stream* stream;
  int stream_index;
  /// Supplies the buffers that other plugins allocate through the C API.
  std::optional<Pool> pool;
};

G_DEFINE_TYPE(GstDspContext, gst_dsp_context, GST_TYPE_OBJECT)

static void gst_dsp_context_init(GstDspContext* context) {
  std::construct_at(&context->device);
  std::construct_at(&context->pool);
}

static void gst_dsp_context_class_init(GstDspContextClass* type) {
  G_OBJECT_CLASS(type)->finalize = [](GObject* object) {
    std::destroy_at(&GST_DSP_CONTEXT(object)->pool);
    std::destroy_at(&GST_DSP_CONTEXT(object)->device);
    G_OBJECT_CLASS(gst_dsp_context_parent_class)->finalize(object);
  };
}

namespace dsp::gst {

Owned<GstDspContext> new_context(std::shared_ptr<Device> device, int stream) {
  auto context = own(GST_DSP_CONTEXT(gst_object_ref_sink(g_object_new(GST_TYPE_DSP_CONTEXT, nullptr))));
  context->stream = &device->stream(stream);
  context->stream_index = stream;
  context->pool.emplace(*device);
  context->device = std::move(device);
  return context;
}

Stream& stream_of(GstDspContext* context) { return *context->stream; }

Pool& pool_of(GstDspContext* context) { return *context->pool; }

Owned<GstContext> share(GstDspContext* context, bool is_persistent) {
  auto shared = own(gst_context_new(GST_DSP_CONTEXT_TYPE, is_persistent));
  const DeviceInfo& device = context->device->info();
  // The fields after the first are for people: gst-launch prints them.
  gst_structure_set(gst_context_writable_structure(shared.get()),                                    //
                    "context", GST_TYPE_DSP_CONTEXT, context,                                        //
                    "backend", G_TYPE_STRING, std::string(name_of(device.backend)).c_str(),          //
                    "device", G_TYPE_INT, device.index, "name", G_TYPE_STRING, device.name.c_str(),  //
                    "stream", G_TYPE_INT, context->stream_index, nullptr);
  return shared;
}

}  // namespace dsp::gst

static int saturated(guint number) { return static_cast<int>(std::min<guint>(number, G_MAXINT)); }

GType gst_dsp_backend_get_type() {
  static constexpr GEnumValue values[]{{GST_DSP_BACKEND_AUTO, "GST_DSP_BACKEND_AUTO", "auto"},
                                       {GST_DSP_BACKEND_CPU, "GST_DSP_BACKEND_CPU", "cpu"},
                                       {GST_DSP_BACKEND_CUDA, "GST_DSP_BACKEND_CUDA", "cuda"},
                                       {GST_DSP_BACKEND_VULKAN, "GST_DSP_BACKEND_VULKAN", "vulkan"},
                                       {GST_DSP_BACKEND_HIP, "GST_DSP_BACKEND_HIP", "hip"},
                                       {}};
  static const GType type = g_enum_register_static("GstDspBackend", values);
  return type;
}

GstDspContext* gst_dsp_context_new(GstDspBackend backend, guint device, guint threads, GError** error) {
  g_return_val_if_fail(static_cast<guint>(backend) <= real_backends().size(), nullptr);
  return or_error(error, [&] {
    // There is no bus yet.
    const auto say = [](const std::string& words) {
      g_log("gst-dsp", G_LOG_LEVEL_MESSAGE, "%s", words.c_str());
    };
    const DeviceChoice choice{static_cast<Backend>(backend), saturated(device), saturated(threads)};
    return new_context(choose_device(choice, {say, say})).release();
  });
}

GstDspContext* gst_dsp_context_new_for_stream(GstDspContext* other, guint stream, GError** error) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(other), nullptr);
  return or_error(error, [&] { return new_context(other->device, saturated(stream)).release(); });
}

/// `kind` is the back end whose stream the application has.
static GstDspContext* new_for_own_stream(GstDspContext* other, Backend kind, gpointer stream,
                                         GError** error) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(other), nullptr);
  return or_error(error, [&] {
    if (const Backend backend = other->device->info().backend; backend != kind)
      fail(ErrorCode::settings, "a context of backend={} takes no stream of backend={}", name_of(backend),
           name_of(kind));
    return new_context(other->device, other->device->adopt_stream(stream)).release();
  });
}

GstDspContext* gst_dsp_context_new_for_cuda_stream(GstDspContext* other, gpointer cuda_stream,
                                                   GError** error) {
  return new_for_own_stream(other, Backend::cuda, cuda_stream, error);
}

GstDspContext* gst_dsp_context_new_for_hip_stream(GstDspContext* other, gpointer hip_stream, GError** error) {
  return new_for_own_stream(other, Backend::hip, hip_stream, error);
}

GstDspContext* gst_dsp_context_find(GstElement* element, GError** error) {
  g_return_val_if_fail(GST_IS_ELEMENT(element), nullptr);
  const auto warn = [&](const std::string& words) {
    GST_ELEMENT_WARNING(element, STREAM, FAILED, ("%s", words.c_str()), (nullptr));
  };
  return or_error(error, [&] { return find_context(element, {warn}).release(); });
}

static gpointer handle_of_stream(GstDspContext* context, Backend kind) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  return context->device->info().backend == kind ? context->stream->handle() : nullptr;
}

gpointer gst_dsp_context_get_cuda_stream(GstDspContext* context) {
  return handle_of_stream(context, Backend::cuda);
}

gpointer gst_dsp_context_get_hip_stream(GstDspContext* context) {
  return handle_of_stream(context, Backend::hip);
}

GstDspBackend gst_dsp_context_get_backend(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), GST_DSP_BACKEND_AUTO);
  return static_cast<GstDspBackend>(context->device->info().backend);
}

guint gst_dsp_context_get_device(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), 0);
  return context->device->info().index;
}

const gchar* gst_dsp_context_get_device_name(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  return context->device->info().name.c_str();
}

guint gst_dsp_context_get_stream(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), 0);
  return context->stream_index;
}

guint gst_dsp_context_get_threads(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), 0);
  return context->device->host_threads().count();
}

GstStructure* gst_dsp_context_get_counts(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  const DeviceCounts& counts = context->device->counts();
  GstStructure* structure = gst_structure_new_empty("dsp-counts");
  const auto add = [&](const char* name, guint64 count) {
    gst_structure_set(structure, name, G_TYPE_UINT64, count, nullptr);
  };
  add("uploads", counts.uploads);
  add("uploaded-bytes", counts.uploaded_bytes);
  add("downloads", counts.downloads);
  add("downloaded-bytes", counts.downloaded_bytes);
  add("launches", counts.launches);
  add("allocations", counts.allocations);
  add("host-waits", counts.host_waits);
  add("stream-waits", counts.stream_waits);
  return structure;
}

GstContext* gst_dsp_context_to_context(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  return share(context, true).release();
}

GstDspContext* gst_dsp_context_from_context(GstContext* context) {
  GstDspContext* carried = nullptr;
  if (context && gst_context_has_context_type(context, GST_DSP_CONTEXT_TYPE)) {
    gst_structure_get(gst_context_get_structure(context), "context", GST_TYPE_DSP_CONTEXT, &carried, nullptr);
  }
  return carried;
}
