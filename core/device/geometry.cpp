#include "core/device/geometry.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"

namespace dsp {
namespace {

/// With fewer arithmetic operations than this, waking another thread costs more than it saves.
constexpr std::size_t min_work_per_thread = 400'000;

}  // namespace

std::uint32_t group_size(const DeviceLimits& limits) {
  return std::bit_floor(std::min(limits.group_threads, std::max(256U, limits.subgroup)));
}

GpuLaunch gpu_launch(const Grid& grid, std::uint32_t group, const DeviceLimits& limits) {
  constexpr std::size_t maximum = std::size_t{1} << 32;
  const std::size_t cells =
      grid.rows < maximum && grid.columns < maximum ? grid.rows * grid.columns : maximum;
  const std::size_t cells_per_group = grid.worker == Grid::Worker::thread     ? group
                                      : grid.worker == Grid::Worker::subgroup ? group / limits.subgroup
                                                                              : 1;
  const std::size_t groups = std::max<std::size_t>(divide_up(cells, cells_per_group), 1);
  const std::size_t down = divide_up(groups, limits.groups_x), across = divide_up(groups, down);
  // The last row of workgroups may reach past the grid. Kernels skip those cells by their index, so that
  // index must not overflow either.
  if (down > limits.groups_y || across * down * cells_per_group >= maximum) {
    fail(ErrorCode::settings, "{} x {} items are more than one launch can index; use smaller blocks",
         grid.rows, grid.columns);
  }
  return {static_cast<std::uint32_t>(across), static_cast<std::uint32_t>(down)};
}

std::vector<kernels::Tile> cpu_tiles(const Grid& grid, std::size_t threads) {
  const std::size_t wanted =
      std::clamp<std::size_t>(grid.rows * grid.columns * grid.cost / min_work_per_thread, 1, threads);
  // Rows are contiguous in memory, so the grid is split by columns only if its rows do not divide evenly
  // among the threads.
  const std::size_t unit = grid.worker == Grid::Worker::thread ? kernels::widest_vector : 1;
  const std::size_t strips = divide_up(grid.columns, unit);
  const bool rows_suffice = grid.rows % wanted == 0 || grid.rows >= 4 * wanted || strips < wanted;
  const std::size_t down = rows_suffice ? std::min(wanted, grid.rows) : 1;
  const std::size_t across = std::min(wanted / down, strips);

  std::vector<kernels::Tile> tiles;
  tiles.reserve(down * across);
  const auto row_at = [&](std::size_t part) { return static_cast<std::uint32_t>(grid.rows * part / down); };
  const auto column_at = [&](std::size_t part) {
    return static_cast<std::uint32_t>(std::min(strips * part / across * unit, grid.columns));
  };
  for (std::size_t row = 0; row < down; ++row) {
    for (std::size_t column = 0; column < across; ++column) {
      tiles.push_back({row_at(row), row_at(row + 1), column_at(column), column_at(column + 1)});
    }
  }
  return tiles;
}

std::size_t pieces_per_tile(const Grid& grid, std::span<const kernels::Tile> tiles) {
  constexpr std::size_t maximum = 8;
  if (tiles.size() == 1) return 1;
  const std::size_t work = grid.rows * grid.columns * grid.cost / tiles.size();
  return std::clamp<std::size_t>(
      std::min<std::size_t>(work / min_work_per_thread, tiles[0].end_row - tiles[0].first_row), 1, maximum);
}

kernels::Tile piece_of(kernels::Tile tile, std::size_t piece, std::size_t pieces) {
  const auto row_at = [&](std::size_t part) {
    return tile.first_row + static_cast<std::uint32_t>((tile.end_row - tile.first_row) * part / pieces);
  };
  return {row_at(piece), row_at(piece + 1), tile.first_column, tile.end_column};
}

std::size_t frames_of_block(std::size_t channels, std::size_t bytes) {
  // However wide the signal, a block has at least 256 frames. With fewer, each stage would spend much of its
  // time on its fixed history.
  constexpr std::size_t fewest = 256, maximum = std::size_t{1} << 20;
  return std::clamp(bytes / (channels * sizeof(float)) / fewest * fewest, fewest, maximum);
}

}  // namespace dsp
