#include "gst/dsp/memory.h"

#include <cstring>
#include <mutex>

#include "gst/dsp/context.h"
#include "gst/dsp/errors.h"

using namespace dsp;
using namespace dsp::gst;

struct _GstDspAllocator {
  GstAllocator parent;
  GstDspContext* context;  ///< Null in the shared allocator, which only wraps existing memory.
};

G_DEFINE_TYPE(GstDspAllocator, gst_dsp_allocator, GST_TYPE_ALLOCATOR)

namespace {

Bytes pinned(Device& device, std::size_t size) { return {device.staging(size), 0, size}; }

/// The bytes behind a GstMemory and its shares. They are copied on write, so gst_memory_copy moves no data.
class Content {
 public:
  Content(Samples samples, MapFailure on_failure)
      : samples_(std::move(samples)), on_failure_(std::move(on_failure)) {}

  /// Null if the device fails.
  std::byte* map(Access access) noexcept {
    try {
      const std::scoped_lock lock(lock_);
      return access == Access::read ? host_view().on_host(access).data() : map_for_writing();
    } catch (...) {
      const auto error = current_error();
      GST_CAT_ERROR(GST_CAT_DEFAULT, "cannot map: %s", error->message);
      if (on_failure_) (*on_failure_)(*error);
      return nullptr;
    }
  }

  void unmap(Access access) {
    const std::scoped_lock lock(lock_);
    if (access == Access::write) --write_maps_;
  }

  /// A range of the bytes as they are now. Later writes do not change it.
  Samples snapshot(std::size_t first, std::size_t size) {
    const std::scoped_lock lock(lock_);
    const Bytes part = samples_.bytes.view(first, size);
    return {write_maps_ > 0 ? host_copy(part) : part, samples_.is_block, samples_.is_foreign};
  }

  std::optional<Bytes> claim() {
    const std::scoped_lock lock(lock_);
    if (samples_.is_foreign || write_maps_ > 0 || samples_.bytes.memory().use_count() > 1)
      return std::nullopt;
    samples_.is_block = false;
    download_ = {};
    return samples_.bytes;
  }

  [[nodiscard]] const MapFailure& on_failure() const { return on_failure_; }

 private:
  static Bytes host_copy(const Bytes& from) {
    Device& device = from.memory()->device();
    Bytes to = pinned(device, from.size());
    if (from.is_host_visible()) {
      std::memcpy(to.on_host(Access::write).data(), from.on_host(Access::read).data(), from.size());
    } else {
      device.transfer_stream().copy(from, to);
    }
    return to;
  }

  const Bytes& host_view() {
    if (samples_.bytes.is_host_visible()) return samples_.bytes;
    if (!download_.memory()) download_ = host_copy(samples_.bytes);
    return download_;
  }

  std::byte* map_for_writing() {
    Bytes& bytes = samples_.bytes;
    if (!bytes.is_host_visible()) {
      host_view();
      bytes = std::exchange(download_, {});
    } else if (write_maps_ == 0 && (samples_.is_foreign || bytes.memory().use_count() > 1)) {
      bytes = host_copy(bytes);
    }
    samples_.is_block = samples_.is_foreign = false;
    std::byte* data = bytes.on_host(Access::write).data();
    ++write_maps_;
    return data;
  }

  std::mutex lock_;
  Samples samples_;
  Bytes download_;
  int write_maps_ = 0;
  MapFailure on_failure_;
};

struct DspMemory : GstMemory {
  std::shared_ptr<Content> content;
};

Content& content_of(GstMemory* memory) { return *static_cast<DspMemory*>(memory)->content; }

Access access_of(const GstMapInfo* map) {
  return (map->flags & GST_MAP_WRITE) != 0 ? Access::write : Access::read;
}

/// `size` is -1 for all that follows.
gsize size_of_part(const GstMemory* memory, gssize offset, gssize size) {
  return size >= 0 ? size : std::max<gssize>(static_cast<gssize>(memory->size) - offset, 0);
}

GstMemory* wrap(GstAllocator* allocator, Samples samples, MapFailure on_failure) {
  const std::size_t size = samples.bytes.size();
  auto* memory = new DspMemory{{}, std::make_shared<Content>(std::move(samples), std::move(on_failure))};
  gst_memory_init(memory, {}, allocator, nullptr, size, 0, 0, size);
  return memory;
}

GstMemory* copy_memory(GstMemory* memory, gssize offset, gssize size) {
  return or_error(nullptr, [&] {
    Content& content = content_of(memory);
    return wrap(memory->allocator,
                content.snapshot(memory->offset + offset, size_of_part(memory, offset, size)),
                content.on_failure());
  });
}

GstMemory* share_memory(GstMemory* memory, gssize offset, gssize size) {
  return or_error(nullptr, [&]() -> GstMemory* {
    auto* part = new DspMemory{{}, static_cast<DspMemory*>(memory)->content};
    gst_memory_init(part, GST_MEMORY_FLAG_READONLY, memory->allocator,
                    memory->parent ? memory->parent : memory, memory->maxsize, memory->align,
                    memory->offset + offset, size_of_part(memory, offset, size));
    return part;
  });
}

GstMemory* allocate(GstAllocator* allocator, gsize size, GstAllocationParams* wishes) {
  GstDspContext* context = GST_DSP_ALLOCATOR(allocator)->context;
  if (!context) return gst_allocator_alloc(nullptr, size, wishes);
  return or_error(nullptr, [&] {
    const gsize whole = wishes->prefix + size + wishes->padding;
    const Bytes room = pinned(stream_of(context).device(), std::max<gsize>(whole + wishes->align, 1));
    std::byte* start = room.on_host(Access::write).data();
    const gsize skip = -reinterpret_cast<std::uintptr_t>(start) & wishes->align;
    std::memset(start + skip, 0, wishes->prefix);
    std::memset(start + skip + wishes->prefix + size, 0, wishes->padding);

    GstMemory* memory = wrap(allocator, {room.view(skip, whole)}, {});
    gst_memory_resize(memory, static_cast<gssize>(wishes->prefix), size);
    GST_MINI_OBJECT_FLAG_SET(memory, wishes->flags);
    return memory;
  });
}

GstAllocator* new_allocator() {
  return GST_ALLOCATOR(gst_object_ref_sink(g_object_new(GST_TYPE_DSP_ALLOCATOR, nullptr)));
}

}  // namespace

static void gst_dsp_allocator_init(GstDspAllocator* self) {
  GstAllocator* allocator = GST_ALLOCATOR(self);
  allocator->mem_type = GST_DSP_MEMORY_TYPE;
  allocator->mem_map_full = [](GstMemory* memory, GstMapInfo* map, gsize) -> gpointer {
    return content_of(memory).map(access_of(map));
  };
  allocator->mem_unmap_full = [](GstMemory* memory, GstMapInfo* map) {
    content_of(memory).unmap(access_of(map));
  };
  allocator->mem_copy = copy_memory;
  allocator->mem_share = share_memory;
}

static void gst_dsp_allocator_class_init(GstDspAllocatorClass* type) {
  GST_ALLOCATOR_CLASS(type)->alloc = allocate;
  GST_ALLOCATOR_CLASS(type)->free = [](GstAllocator*, GstMemory* memory) {
    delete static_cast<DspMemory*>(memory);
  };
  G_OBJECT_CLASS(type)->finalize = [](GObject* object) {
    gst_clear_object(&GST_DSP_ALLOCATOR(object)->context);
    G_OBJECT_CLASS(gst_dsp_allocator_parent_class)->finalize(object);
  };
}

GstAllocator* gst_dsp_allocator_new(GstDspContext* context) {
  g_return_val_if_fail(GST_IS_DSP_CONTEXT(context), nullptr);
  GstAllocator* allocator = new_allocator();
  GST_DSP_ALLOCATOR(allocator)->context = retain(context).release();
  return allocator;
}

namespace dsp::gst {

Owned<GstBuffer> new_buffer(Samples samples, MapFailure on_failure) {
  static GstAllocator* const wrapper = [] {
    GstAllocator* allocator = new_allocator();
    GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return allocator;
  }();
  auto buffer = own(gst_buffer_new());
  if (!samples.bytes.empty()) {
    gst_buffer_append_memory(buffer.get(), wrap(wrapper, std::move(samples), std::move(on_failure)));
  }
  return buffer;
}

std::optional<Samples> samples_on(const Device& device, GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return std::nullopt;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  if (!GST_IS_DSP_ALLOCATOR(memory->allocator)) return std::nullopt;
  Samples samples = content_of(memory).snapshot(memory->offset, memory->size);
  if (&samples.bytes.memory()->device() != &device) return std::nullopt;
  return samples;
}

std::optional<Bytes> exclusive_bytes_on(const Device& device, GstBuffer* buffer) {
  if (!samples_on(device, buffer) || !gst_buffer_is_writable(buffer)) return std::nullopt;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  const auto bytes = gst_memory_is_writable(memory) ? content_of(memory).claim() : std::nullopt;
  return bytes ? std::optional(bytes->view(memory->offset, memory->size)) : std::nullopt;
}

}  // namespace dsp::gst
