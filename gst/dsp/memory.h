// The C++ side of our GstMemory, which wraps bytes from one of the core's pools.
#pragma once

#include <functional>
#include <optional>

#include "core/device/buffer.h"
#include "gst/dsp/gstdspmemory.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

struct Samples {
  Bytes bytes;
  /// Whether the bytes are a valid `Block`: finite floats that no host code has written since.
  bool is_block = false;
  /// Whether they belong to the application, and are never written.
  bool is_foreign = false;
};

/// Called when a map fails. GStreamer's own elements treat a failed map as an empty buffer, so the element
/// that made the memory must report the error.
using MapFailure = std::shared_ptr<const std::function<void(const GError&)>>;

/// Wraps `samples` without a copy. If others also hold the bytes, a map for writing works on a copy.
Owned<GstBuffer> new_buffer(Samples samples, MapFailure on_failure = {});

/// The buffer's samples without a copy, if it consists of one of our memories on `device`.
std::optional<Samples> samples_on(const Device& device, GstBuffer* buffer);
/// Like `samples_on`, but only if nothing else refers to the bytes, so that they may be written on the
/// device.
std::optional<Bytes> exclusive_bytes_on(const Device& device, GstBuffer* buffer);

}  // namespace dsp::gst
