// The C interface to buffers on a device.
#include "core/device/backends.h"
#include "core/device/transfers.h"
#include "gst/dsp/context.h"
#include "gst/dsp/errors.h"
#include "gst/dsp/memory.h"

using namespace dsp;
using namespace dsp::gst;

namespace {

/// The state kept from a map until its unmap.
struct DeviceAccess {
  Owned<GstDspContext> context;
  Bytes bytes;
  Access access;

  void order() const {
    if (!bytes.empty()) stream_of(context.get()).touch({bytes.memory().get(), access});
  }
};

Bytes readable_on_device(GstBuffer* buffer, GstDspContext* context) {
  Stream& stream = stream_of(context);
  const auto ours = samples_on(stream.device(), buffer);
  if (ours && (ours->bytes.memory()->space() == Space::device || !stream.device().info().is_asynchronous()))
    return ours->bytes;
  Bytes uploaded = pool_of(context).take<std::byte>(gst_buffer_get_size(buffer));
  if (ours) {
    stream.copy(ours->bytes, uploaded);
  } else {
    write_bytes(stream, Mapped(buffer).bytes(), uploaded);
  }
  return uploaded;
}

Bytes writable_on_device(GstBuffer* buffer, GstDspContext* context) {
  if (gst_buffer_get_size(buffer) == 0) return {};
  const auto bytes = exclusive_bytes_on(stream_of(context).device(), buffer);
  if (!bytes)
    fail(ErrorCode::settings,
         "the buffer is shared or not on the device; write one from gst_dsp_buffer_new_device");
  return *bytes;
}

}  // namespace

GstBuffer* gst_dsp_buffer_new_device(GstDspContext* context, gsize size, GError** error) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  return or_error(error, [&] { return new_buffer({pool_of(context).take<std::byte>(size)}).release(); });
}

GstBuffer* gst_dsp_buffer_new_wrapped_device(GstDspContext* context, guintptr address, gsize size,
                                             gpointer user_data, GDestroyNotify notify, GError** error) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  return or_error(error, [&] {
    const std::shared_ptr<void> owner(user_data, [notify](gpointer data) {
      if (notify) notify(data);
    });
    Stream& stream = stream_of(context);
    const Bytes bytes(stream.device().adopt(address, size, owner), 0, size);
    stream.touch({bytes.memory().get(), Access::write});
    return new_buffer({.bytes = bytes, .is_foreign = true}).release();
  });
}

gboolean gst_dsp_buffer_map_device(GstBuffer* buffer, GstDspContext* context, GstMapFlags flags,
                                   GstDspDeviceMap* map, GError** error) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && GST_IS_DSP_CONTEXT(context) && map, FALSE);
  *map = {};
  return or_error(error, [&] {
    if (const DeviceInfo& device = stream_of(context).device().info(); !device.shares_addresses) {
      fail(ErrorCode::settings, "backend={} lends no device memory; use gst_buffer_map, or another back end",
           name_of(device.backend));
    }
    const bool writes = (flags & GST_MAP_WRITE) != 0;
    auto access = std::make_unique<DeviceAccess>(
        DeviceAccess{retain(context), (writes ? writable_on_device : readable_on_device)(buffer, context),
                     writes ? Access::write : Access::read});
    access->order();
    const Bytes& bytes = access->bytes;
    *map = {bytes.empty() ? 0 : bytes.memory()->address() + bytes.offset_bytes(), bytes.size(),
            access.release()};
    return TRUE;
  });
}

void gst_dsp_buffer_unmap_device(GstBuffer* buffer, GstDspDeviceMap* map) {
  g_return_if_fail(GST_IS_BUFFER(buffer) && map && map->_access);
  const std::unique_ptr<DeviceAccess> access(static_cast<DeviceAccess*>(map->_access));
  *map = {};
  // Errors are ignored here. A lost device is reported to the next user of the bytes.
  or_error(nullptr, [&] {
    access->order();
    return true;
  });
}
