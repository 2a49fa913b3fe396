// The CPU back end. Every command has finished when its call returns, so its streams need no synchronisation.
#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/base/os/pages.h"
#include "core/device/cpu/denormals.h"
#include "core/device/driver.h"
#include "core/device/transfers.h"
#include "kernels/runtime/grid_tile.h"
#include "kernels/runtime/slice.h"

namespace dsp {
namespace {

class OwnMemory final : public Memory {
 public:
  OwnMemory(Device& device, Space space, std::size_t bytes) : Memory(device, space, bytes) {
    // Large blocks get huge pages, which avoid TLB misses in strided access, and which go straight back to
    // the system when freed.
    void* const data = is_large() ? os::allocate_pages(bytes) : std::aligned_alloc(cache_line, bytes);
    if (data == nullptr) {
      fail(ErrorCode::memory, "out of memory for {} MiB; use smaller blocks or a shorter calibration",
           divide_up(bytes, 1 << 20));
    }
    place(reinterpret_cast<std::uintptr_t>(data), data);
  }

  ~OwnMemory() override {
    if (is_large()) {
      os::free_pages(host(), bytes());
    } else {
      std::free(host());
    }
  }

 private:
  static constexpr std::size_t cache_line = 64;
  [[nodiscard]] bool is_large() const { return bytes() >= std::size_t{2} << 20; }
};

class BorrowedMemory final : public Memory {
 public:
  BorrowedMemory(Device& device, std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : Memory(device, Space::host, bytes.size()),
        device_alive_(device.shared_from_this()),
        owner_(std::move(owner)) {
    place(reinterpret_cast<std::uintptr_t>(bytes.data()), const_cast<std::byte*>(bytes.data()));
  }

 private:
  std::shared_ptr<Device> device_alive_;
  std::shared_ptr<const void> owner_;
};

class CpuStream final : public Stream {
 public:
  explicit CpuStream(Device& device) : Stream(device) {}

 private:
  void enqueue_copy(const Bytes& from, const Bytes& to) override {
    copy_on_host(device(), from.on_host(Access::read), to.on_host(Access::write));
  }

  void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
    std::ranges::fill(to.on_host(Access::write), word);
  }

  void enqueue_launch(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> /*uses*/) override {
    const std::vector<kernels::Tile> tiles = cpu_tiles(grid, device().host_threads().count());
    const std::size_t pieces = pieces_per_tile(grid, tiles);
    device().host_threads().for_each_piece(tiles.size(), pieces, [&](std::size_t tile, std::size_t piece) {
      const FlushDenormals flushing;
      const kernels::GridTile part{piece_of(tiles[tile], piece, pieces),
                                   static_cast<std::uint32_t>(grid.columns), kernel.group,
                                   grid.worker == Grid::Worker::group};
      kernel.info.on_cpu(arguments.data(), part);
      if (kernels::checked && std::exchange(kernels::out_of_range, false)) fail_out_of_range(kernel);
    });
  }

  void enqueue_wait(Stream& /*other*/, std::uint64_t /*timeline_value*/) override {}
  void submit(std::uint64_t /*timeline_value*/) override {}
  bool is_done(std::uint64_t /*timeline_value*/) override { return true; }
  void await(std::uint64_t /*timeline_value*/) override {}
};

class CpuDevice final : public Device {
 public:
  CpuDevice(const DeviceInfo& info, int threads) : Device(info, threads) {}
  ~CpuDevice() override { close(); }

  std::shared_ptr<Memory> borrow(std::span<const std::byte> bytes,
                                 std::shared_ptr<const void> owner) override {
    return std::make_shared<BorrowedMemory>(*this, bytes, std::move(owner));
  }

 private:
  std::unique_ptr<Stream> make_stream(StreamRole /*role*/) override {
    return std::make_unique<CpuStream>(*this);
  }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<OwnMemory>(*this, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel,
                                            const kernels::GpuCode& /*code*/, std::uint32_t group) override {
    return std::make_unique<LoadedKernel>(kernel, group);
  }
};

DeviceInfo describe(int threads) {
  const std::int64_t targets = hwy::SupportedTargets() & (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON);
  const std::int64_t best = targets & -targets;
  const std::uint32_t lanes = best == HWY_AVX3 ? 16 : best == HWY_AVX2 ? 8 : best != 0 ? 4 : 1;
  const char* const instructions = best == HWY_AVX3 ? "AVX-512"
                                   : best != 0      ? hwy::TargetName(best)
                                                    : "no SIMD";
  const auto used = static_cast<std::uint32_t>(HostThreads::count_for(threads));
  const std::size_t memory = os::physical_memory_bytes();
  return {
      .backend = Backend::cpu,
      .name = fmt::format("CPU ({}, {} thread{})", instructions, used, used == 1 ? "" : "s"),
      .is_known = true,
      .limits = {.is_gpu = false,
                 .subgroup = lanes,
                 .busy_lanes = lanes * used,
                 .allocation_bytes = memory,
                 .memory_bytes = memory,
                 .block_bytes = std::size_t{used} << 19,
                 .source_bytes = std::size_t{std::max(std::min(3 * used, 32U), used)} << 19},
  };
}

}  // namespace

const Driver cpu_driver{
    [] { return std::vector{describe(0)}; },
    [](const DeviceInfo& /*info*/, int threads) -> std::shared_ptr<Device> {
      return std::make_shared<CpuDevice>(describe(threads), threads);
    },
};

}  // namespace dsp
