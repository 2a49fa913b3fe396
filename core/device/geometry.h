// Launch geometry: describes a kernel's work, and divides it among a device's threads.
//
// Work is a grid of rows and columns. A GPU gives adjacent columns to adjacent threads, so that reads
// coalesce. On the CPU, each thread starts on one contiguous tile and uses SIMD across its columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/device/device.h"
#include "kernels/runtime/flat.h"

namespace dsp {

constexpr std::size_t divide_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }
constexpr std::size_t round_up(std::size_t count, std::size_t to) { return divide_up(count, to) * to; }

struct Grid {
  /// What computes one cell on a GPU: a thread, a subgroup (warp) or a workgroup.
  enum class Worker { thread, subgroup, group };

  std::size_t rows = 0;
  std::size_t columns = 1;
  Worker worker = Worker::thread;
  /// Roughly the arithmetic operations of one cell. The CPU keeps cheap launches on the calling thread.
  std::size_t cost = 1;

  /// A thread for each `run` elements.
  static Grid per_element(std::size_t count, std::size_t run = 1) {
    return {divide_up(count, run), 1, {}, run};
  }
  /// A thread for each `run` frames of each channel.
  static Grid per_sample(std::size_t frames, std::size_t channels, std::size_t run = 1) {
    return {divide_up(frames, run), channels, {}, run};
  }
  /// For reductions along rows of `length` elements.
  static Grid subgroup_per_row(std::size_t rows, std::size_t length) {
    return {rows, 1, Worker::subgroup, length};
  }
  static Grid group_per_row(std::size_t rows, std::size_t length) { return {rows, 1, Worker::group, length}; }
  /// A group for each tile of a matrix.
  static Grid group_per_tile(std::size_t rows, std::size_t columns, std::size_t tile_rows,
                             std::size_t tile_columns) {
    return {divide_up(rows, tile_rows), divide_up(columns, tile_columns), Worker::group,
            tile_rows * tile_columns};
  }
  /// For element-wise kernels; see `flat.h`.
  static Grid flat(std::size_t samples) { return group_per_tile(samples, 1, kernels::flat_tile, 1); }

  /// The same grid, with its cost multiplied by `operations` for each element.
  [[nodiscard]] Grid costing(std::size_t operations) const {
    return {rows, columns, worker, cost * operations};
  }
  [[nodiscard]] bool empty() const { return rows == 0 || columns == 0; }
};

/// The number of workgroups. `groups_y` exceeds 1 only when x is at the device's limit; kernels see one flat
/// index.
struct GpuLaunch {
  std::uint32_t groups_x, groups_y;
};

/// The workgroup size for a kernel that does not fix one: a power of two, and a multiple of the subgroup
/// size.
std::uint32_t group_size(const DeviceLimits& limits);

/// Throws if the work is beyond a 32-bit index.
GpuLaunch gpu_launch(const Grid& grid, std::uint32_t group, const DeviceLimits& limits);

/// At most `threads` tiles that cover the grid once.
std::vector<kernels::Tile> cpu_tiles(const Grid& grid, std::size_t threads);

/// How many pieces of whole rows to cut each tile into, so that a thread that finishes early can take pieces
/// from a slower one.
std::size_t pieces_per_tile(const Grid& grid, std::span<const kernels::Tile> tiles);
kernels::Tile piece_of(kernels::Tile tile, std::size_t piece, std::size_t pieces);

/// How many frames make a float32 block of about `bytes`.
std::size_t frames_of_block(std::size_t channels, std::size_t bytes);

/// How many frames a stage should produce or process at once.
inline std::size_t preferred_block_frames(std::size_t channels, const DeviceLimits& limits) {
  return frames_of_block(channels, limits.block_bytes);
}

/// How many frames to put in each block when a long result is split, so that later stages find the block in
/// cache. A GPU has no such limit: the extra launches would cost more than they save.
inline std::size_t cached_block_frames(std::size_t channels, const DeviceLimits& limits) {
  return limits.is_gpu ? SIZE_MAX : preferred_block_frames(channels, limits);
}

}  // namespace dsp
