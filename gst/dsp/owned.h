// RAII for GLib and GStreamer objects.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "core/base/error.h"

namespace dsp::gst {

template <class T>
concept MiniObject =
    std::is_same_v<T, GstContext> || std::is_same_v<T, GstSample> || requires { &T::mini_object; };

struct Release {
  void operator()(gchar* text) const { g_free(text); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(GstIterator* iterator) const { gst_iterator_free(iterator); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  template <class T>
  void operator()(T* object) const {
    if constexpr (MiniObject<T>) {
      gst_mini_object_unref(GST_MINI_OBJECT_CAST(object));
    } else {
      gst_object_unref(object);
    }
  }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Takes over the caller's reference.
template <class T>
Owned<T> own(T* object) {
  return Owned<T>(object);
}

/// Takes a reference of its own.
template <class T>
Owned<T> retain(T* object) {
  if (!object) return {};
  if constexpr (MiniObject<T>) {
    gst_mini_object_ref(GST_MINI_OBJECT_CAST(object));
  } else {
    gst_object_ref(object);
  }
  return own(object);
}

/// A buffer's bytes, for reading on the host.
class Mapped {
 public:
  explicit Mapped(GstBuffer* buffer) : buffer_(buffer) {
    if (!gst_buffer_map(buffer, &map_, GST_MAP_READ)) {
      fail(ErrorCode::read, "a buffer of {} bytes cannot be read on the host", gst_buffer_get_size(buffer));
    }
  }
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;
  ~Mapped() { gst_buffer_unmap(buffer_, &map_); }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(map_.data, map_.size));
  }

 private:
  GstBuffer* buffer_;
  GstMapInfo map_{};
};

}  // namespace dsp::gst
