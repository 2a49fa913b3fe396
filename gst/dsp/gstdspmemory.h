/**
 * SECTION:gstdspmemory
 * @title: GstDspAllocator
 * @short_description: Memory that a device can reach
 *
 * The elements' buffers hold memory of the type %GST_DSP_MEMORY_TYPE, on a device or pinned on the host. It
 * can always be mapped: the first map waits for the device and downloads the samples. gst_memory_copy() moves
 * no bytes until one of the two is mapped for writing.
 */
#pragma once

#include <gst/dsp/gstdspcontext.h>

G_BEGIN_DECLS

/**
 * GST_DSP_MEMORY_TYPE:
 *
 * The type of the elements' memory, for gst_memory_is_type().
 */
#define GST_DSP_MEMORY_TYPE "DspMemory"

#ifndef __GI_SCANNER__
/**
 * GST_CAPS_FEATURE_MEMORY_DSP_DEVICE:
 *
 * The caps feature of a signal that stays on its device, as float32 in physical units.
 */
#define GST_CAPS_FEATURE_MEMORY_DSP_DEVICE "memory:DspDevice"
#endif

#define GST_TYPE_DSP_ALLOCATOR (gst_dsp_allocator_get_type())
G_DECLARE_FINAL_TYPE(GstDspAllocator, gst_dsp_allocator, GST, DSP_ALLOCATOR, GstAllocator)

/**
 * gst_dsp_allocator_new:
 * @context: the context whose elements will get the memory
 *
 * Makes an allocator of pinned host memory, which is uploaded at the speed of the bus and without a further
 * copy. It recycles freed memory. An allocation returns %NULL when memory runs out.
 *
 * Returns: (transfer full): the allocator
 */
GstAllocator* gst_dsp_allocator_new(GstDspContext* context);

/**
 * gst_dsp_buffer_new_device:
 * @context: a context
 * @size: in bytes
 * @error: why there is no such memory
 *
 * Returns: (transfer full) (nullable): a buffer of recycled, uninitialised memory on the device
 */
GstBuffer* gst_dsp_buffer_new_device(GstDspContext* context, gsize size, GError** error);

/**
 * gst_dsp_buffer_new_wrapped_device:
 * @context: a context of the CUDA, HIP or CPU back end
 * @address: the application's own memory on that device, aligned to 4 bytes and allocated up to a multiple of
 * 4
 * @size: in bytes
 * @user_data: for @notify
 * @notify: (nullable): called, on any thread, once nothing reads the memory any more; at once on an error
 * @error: why the memory cannot be used
 *
 * Elements read the memory in place, after the work that is now on the context's stream, and never write it.
 *
 * Returns: (transfer full) (nullable): a buffer for an appsrc, whose caps say what the samples are
 */
GstBuffer* gst_dsp_buffer_new_wrapped_device(GstDspContext* context, guintptr address, gsize size,
                                             gpointer user_data, GDestroyNotify notify, GError** error);

/**
 * GstDspDeviceMap:
 * @address: the device address of the bytes; on the CPU back end, a plain pointer
 * @size: in bytes
 */
typedef struct {
  guintptr address;
  gsize size;

  /*< private >*/
  gpointer _access;
  gpointer _gst_reserved[GST_PADDING];
} GstDspDeviceMap;

/**
 * gst_dsp_buffer_map_device:
 * @buffer: any buffer for reading; for writing, a new one from gst_dsp_buffer_new_device()
 * @context: a context of the CUDA, HIP or CPU back end
 * @flags: %GST_MAP_READ or %GST_MAP_WRITE
 * @map: (out caller-allocates): the address and size of the bytes
 * @error: why the buffer cannot be mapped
 *
 * Gives the buffer's address on the device. Work that uses it must be queued on
 * gst_dsp_context_get_cuda_stream() or gst_dsp_context_get_hip_stream() before the unmap. The host does not
 * wait. Bytes that are already on that device are not copied; others are uploaded.
 *
 * Returns: whether @map is filled, and must be unmapped
 */
gboolean gst_dsp_buffer_map_device(GstBuffer* buffer, GstDspContext* context, GstMapFlags flags,
                                   GstDspDeviceMap* map, GError** error);

/**
 * gst_dsp_buffer_unmap_device:
 * @buffer: the buffer that was mapped
 * @map: what gst_dsp_buffer_map_device() filled
 *
 * Call this once all work on the bytes has been queued. The bytes stay valid until that work is done.
 */
void gst_dsp_buffer_unmap_device(GstBuffer* buffer, GstDspDeviceMap* map);

G_END_DECLS
