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
  /// Whether they are a Block's: finite floats that no host code has written since.
  bool is_block = false;
  /// Whether they belong to the application, and are never written.
  bool is_foreign = false;
};

/// Stock elements take a map that fails for an empty buffer, so the memory's maker must report it.
using MapFailure = std::shared_ptr<const std::function<void(const GError&)>>;

/// Others may keep the same bytes: a map for writing then works on a copy.
Owned<GstBuffer> new_buffer(Samples samples, MapFailure on_failure = {});

/// The buffer's samples in place, if it is one memory of ours on that device.
std::optional<Samples> samples_on(const Device& device, GstBuffer* buffer);
/// The same, if nothing else can see them, so that they may be written on the device.
std::optional<Bytes> exclusive_bytes_on(const Device& device, GstBuffer* buffer);

}  // namespace dsp::gst
