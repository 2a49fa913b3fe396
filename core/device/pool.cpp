#include "core/device/pool.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/device/geometry.h"

namespace dsp {

struct Pool::Shelf {
  std::shared_ptr<Device> device;
  Space space;
  std::size_t rotation;

  std::mutex lock;
  /// All buffers have one size, which only grows, so that any of them serves any request.
  std::size_t bytes = 0;
  /// How many of that size exist, here or in use.
  std::size_t made = 0;
  std::deque<std::shared_ptr<Memory>> free;
};

Pool::Pool(Device& device, Space space, std::size_t rotation) : shelf_(std::make_shared<Shelf>()) {
  shelf_->device = device.shared_from_this();
  shelf_->space = space;
  // On a synchronous device nothing overlaps, so rotating buffers would only cause cache misses.
  shelf_->rotation = device.info().is_asynchronous() ? rotation : 1;
}

std::shared_ptr<Memory> Pool::take_bytes(std::size_t bytes) {
  Shelf& shelf = *shelf_;
  const std::scoped_lock lock(shelf.lock);
  if (bytes > shelf.bytes) {
    // An eighth extra, so that blocks that grow a little, as they do after a filter starts, still fit.
    const std::size_t roomy = std::min(bytes + bytes / 8, shelf.device->limits().allocation_bytes);
    shelf.bytes = std::max(bytes, roomy);
    shelf.made = 0;
    shelf.free.clear();
  }

  std::shared_ptr<Memory> memory;
  if (shelf.free.empty() || shelf.made < shelf.rotation) {
    memory = shelf.device->allocate(shelf.bytes, shelf.space);
    ++shelf.made;
  } else {
    memory = std::move(shelf.free.front());
    shelf.free.pop_front();
  }
  Memory* const pointer = memory.get();
  return {pointer,
          [home = std::weak_ptr(shelf_), memory = std::move(memory), size = shelf.bytes](Memory*) mutable {
            // Moves the memory out of the deleter, which lives as long as any weak pointer does.
            std::shared_ptr<Memory> returned = std::move(memory);
            const std::shared_ptr<Shelf> to = home.lock();
            if (!to) return;
            const std::scoped_lock returning(to->lock);
            if (size == to->bytes)
              to->free.insert(to->rotation > 1 ? to->free.end() : to->free.begin(), std::move(returned));
          }};
}

}  // namespace dsp
