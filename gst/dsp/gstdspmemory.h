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
 * For gst_memory_is_type().
 */
#define GST_DSP_MEMORY_TYPE "DspMemory"

/**
 * GST_CAPS_FEATURE_MEMORY_DSP_DEVICE:
 *
 * The caps feature of a signal that stays on its device, as float32 in physical units.
 */
#define GST_CAPS_FEATURE_MEMORY_DSP_DEVICE "memory:DspDevice"

#define GST_TYPE_DSP_ALLOCATOR (gst_dsp_allocator_get_type())
G_DECLARE_FINAL_TYPE(GstDspAllocator, gst_dsp_allocator, GST, DSP_ALLOCATOR, GstAllocator)

/**
 * gst_dsp_allocator_new:
 * @context: the context whose elements will get the memory
 *
 * Makes an allocator of pinned host memory, which is uploaded at the speed of the bus and without a further
 * copy. It recycles the memory that is freed, and returns %NULL when there is none left.
 *
 * Returns: (transfer full): the allocator
 */
GstAllocator* gst_dsp_allocator_new(GstDspContext* context);

G_END_DECLS
