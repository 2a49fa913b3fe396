// A device that puts all work off until someone waits for it, and then does only what that stream was told to
// wait for. So a missing wait always shows, where on a real device it would take bad luck.
#pragma once

#include <cstring>
#include <deque>
#include <functional>

#include "core/device/stream.h"

namespace dsp {

class LazyDevice final : public Device {
 public:
  explicit LazyDevice(bool heeds_waits)
      : Device({.backend = Backend::vulkan, .name = "a lazy device", .limits = {.allocation_bytes = 1 << 30}},
               1),
        heeds_waits_(heeds_waits) {}
  ~LazyDevice() override { close(); }

 private:
  struct Storage final : Memory {
    Storage(Device& device, Space space, std::size_t size) : Memory(device, space, size), content(size) {
      place(reinterpret_cast<std::uintptr_t>(content.data()),
            space == Space::host ? content.data() : nullptr);
    }
    std::vector<std::byte> content;
  };

  class Queue final : public Stream {
   public:
    Queue(Device& device, bool heeds_waits) : Stream(device), heeds_waits_(heeds_waits) {}

   private:
    template <class T>
    static T* start_of(const Buffer<T>& buffer) {
      return reinterpret_cast<T*>(buffer.memory()->address() + buffer.offset_bytes());
    }

    void enqueue_copy(const Bytes& from, const Bytes& to) override {
      work_.emplace_back([source = start_of(from), size = from.size(), target = start_of(to)] {
        std::memcpy(target, source, size);
      });
    }
    void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
      work_.emplace_back(
          [words = std::span(start_of(to), to.size()), word] { std::ranges::fill(words, word); });
    }
    void enqueue_launch(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                        std::span<const Use> /*uses*/) override {
      work_.emplace_back([&kernel, kept = std::vector(arguments.begin(), arguments.end()), grid] {
        kernel.info.on_cpu(kept.data(), cpu_tiles(grid, 1).front());
      });
    }
    void enqueue_wait(Stream& other, std::uint64_t timeline_value) override {
      if (heeds_waits_)
        work_.emplace_back([&other, timeline_value] { static_cast<Queue&>(other).await(timeline_value); });
    }
    void submit(std::uint64_t timeline_value) override {
      work_.emplace_back([this, timeline_value] { done_ = timeline_value; });
    }
    bool is_done(std::uint64_t timeline_value) override { return done_ >= timeline_value; }
    void await(std::uint64_t timeline_value) override {
      for (; done_ < timeline_value; work_.pop_front()) work_.front()();
    }

    bool heeds_waits_;
    std::deque<std::function<void()>> work_;
    std::uint64_t done_ = 0;
  };

  std::unique_ptr<Stream> make_stream(StreamRole /*role*/) override {
    return std::make_unique<Queue>(*this, heeds_waits_);
  }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<Storage>(*this, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel,
                                            const kernels::GpuCode& /*code*/, std::uint32_t group) override {
    return std::make_unique<LoadedKernel>(kernel, group);
  }

  bool heeds_waits_;
};

}  // namespace dsp
