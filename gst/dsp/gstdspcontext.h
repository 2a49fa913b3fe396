/**
 * SECTION:gstdspcontext
 * @title: GstDspContext
 * @short_description: The device and the stream on which elements work
 *
 * A context names a device (the CPU or a GPU) and a stream, which is an ordered queue of work on that device.
 * To choose the context of a pipeline, do this before the pipeline leaves the NULL state:
 *
 * |[<!-- language="C" -->
 * GstDspContext *context = gst_dsp_context_new (GST_DSP_BACKEND_CUDA, 0, 0, &error);
 * GstContext *shared = gst_dsp_context_to_context (context);
 * gst_element_set_context (pipeline, shared);
 * ]|
 *
 * gst_element_get_context() with %GST_DSP_CONTEXT_TYPE returns the context that a running pipeline chose.
 * Contexts are immutable and thread-safe.
 */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GST_DSP_CONTEXT_TYPE:
 *
 * The type of the #GstContext that carries a #GstDspContext.
 */
#define GST_DSP_CONTEXT_TYPE "gst.dsp.context"

/**
 * GstDspBackend:
 * @GST_DSP_BACKEND_AUTO: what the environment variable GST_DSP_BACKEND names, else the first GPU that works,
 * or the CPU
 * @GST_DSP_BACKEND_CPU: SIMD on the host's cores
 * @GST_DSP_BACKEND_CUDA: an NVIDIA GPU
 * @GST_DSP_BACKEND_VULKAN: any Vulkan device
 * @GST_DSP_BACKEND_HIP: an AMD GPU, through ROCm
 */
typedef enum {
  GST_DSP_BACKEND_AUTO,
  GST_DSP_BACKEND_CPU,
  GST_DSP_BACKEND_CUDA,
  GST_DSP_BACKEND_VULKAN,
  GST_DSP_BACKEND_HIP,
} GstDspBackend;

#define GST_TYPE_DSP_BACKEND (gst_dsp_backend_get_type())
GType gst_dsp_backend_get_type(void);

#define GST_TYPE_DSP_CONTEXT (gst_dsp_context_get_type())
G_DECLARE_FINAL_TYPE(GstDspContext, gst_dsp_context, GST, DSP_CONTEXT, GstObject)

/**
 * gst_dsp_context_new:
 * @backend: the back end
 * @device: the index of one of its devices
 * @threads: how many host threads to use, or 0 for all cores
 * @error: why the device cannot be opened, and the remedy
 *
 * Opens the device anew on every call, so this also works after an earlier context lost its device.
 *
 * Returns: (transfer full) (nullable): a context on the device's stream 0
 */
GstDspContext* gst_dsp_context_new(GstDspBackend backend, guint device, guint threads, GError** error);

/**
 * gst_dsp_context_new_for_stream:
 * @other: the context whose device to share
 * @stream: the number of a stream
 * @error: why the stream cannot be made
 *
 * Work on different streams of a device may overlap, and data passes between them without a copy.
 *
 * Returns: (transfer full) (nullable): a context on that stream
 */
GstDspContext* gst_dsp_context_new_for_stream(GstDspContext* other, guint stream, GError** error);

/**
 * gst_dsp_context_new_for_cuda_stream:
 * @other: a context of the CUDA back end, whose device to share
 * @cuda_stream: (nullable): a `cudaStream_t` of that device's primary context, which the CUDA runtime uses
 * @error: why the stream cannot be used
 *
 * Elements then queue their work on the application's own stream, in order with what it queues there. The
 * stream must outlive all contexts and buffers of the device.
 *
 * Returns: (transfer full) (nullable): a context on that stream
 */
GstDspContext* gst_dsp_context_new_for_cuda_stream(GstDspContext* other, gpointer cuda_stream,
                                                   GError** error);

/**
 * gst_dsp_context_new_for_hip_stream:
 * @other: a context of the HIP back end, whose device to share
 * @hip_stream: (nullable): a `hipStream_t` of that device
 * @error: why the stream cannot be used
 *
 * Like gst_dsp_context_new_for_cuda_stream(), for HIP.
 *
 * Returns: (transfer full) (nullable): a context on that stream
 */
GstDspContext* gst_dsp_context_new_for_hip_stream(GstDspContext* other, gpointer hip_stream, GError** error);

/**
 * gst_dsp_context_find:
 * @element: an element of another plugin; call this from its `start` method
 * @error: why no device can be opened
 *
 * Finds the context as the elements of `dsp` do, and creates one if the pipeline has none.
 *
 * Returns: (transfer full) (nullable): the context that the element should work on
 */
GstDspContext* gst_dsp_context_find(GstElement* element, GError** error);

/**
 * gst_dsp_context_get_cuda_stream:
 * @context: a context
 *
 * Returns: (transfer none) (nullable): its `cudaStream_t`; %NULL on the other back ends
 */
gpointer gst_dsp_context_get_cuda_stream(GstDspContext* context);

/**
 * gst_dsp_context_get_hip_stream:
 * @context: a context
 *
 * Returns: (transfer none) (nullable): its `hipStream_t`; %NULL on the other back ends
 */
gpointer gst_dsp_context_get_hip_stream(GstDspContext* context);

/**
 * gst_dsp_context_get_backend:
 * @context: a context
 *
 * Returns: the back end in use, never %GST_DSP_BACKEND_AUTO
 */
GstDspBackend gst_dsp_context_get_backend(GstDspContext* context);

/**
 * gst_dsp_context_get_device:
 * @context: a context
 *
 * Returns: the index of the device among those of its back end
 */
guint gst_dsp_context_get_device(GstDspContext* context);

/**
 * gst_dsp_context_get_device_name:
 * @context: a context
 *
 * Returns: (transfer none): the device's name, as its driver reports it
 */
const gchar* gst_dsp_context_get_device_name(GstDspContext* context);

/**
 * gst_dsp_context_get_stream:
 * @context: a context
 *
 * Returns: the number of the stream, which is 2^30 or more for an application's own stream
 */
guint gst_dsp_context_get_stream(GstDspContext* context);

/**
 * gst_dsp_context_get_threads:
 * @context: a context
 *
 * Returns: how many host threads it uses
 */
guint gst_dsp_context_get_threads(GstDspContext* context);

/**
 * gst_dsp_context_get_counts:
 * @context: a context
 *
 * Gets the device's counters, over all streams since it was opened. The fields are of type #guint64:
 * `uploads`, `uploaded-bytes`, `downloads`, `downloaded-bytes`, `launches` (of kernels, which on a GPU also
 * make short copies), `allocations`, `host-waits` (the host waited for the device) and `stream-waits` (one
 * stream waited for another).
 *
 * Returns: (transfer full): the counts
 */
GstStructure* gst_dsp_context_get_counts(GstDspContext* context);

/**
 * gst_dsp_context_to_context:
 * @context: a context
 *
 * Returns: (transfer full): a persistent #GstContext for gst_element_set_context()
 */
GstContext* gst_dsp_context_to_context(GstDspContext* context);

/**
 * gst_dsp_context_from_context:
 * @context: (nullable): any #GstContext
 *
 * Returns: (transfer full) (nullable): the #GstDspContext that it carries, if any
 */
GstDspContext* gst_dsp_context_from_context(GstContext* context);

G_END_DECLS
