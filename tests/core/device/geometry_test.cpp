#include <gmock/gmock.h>

#include "core/base/error.h"
#include "tests/core/device/exercises.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

/// What Vulkan guarantees at the least.
constexpr DeviceLimits modest{
    .subgroup = 32, .group_threads = 128, .groups_x = 65535, .groups_y = 65535, .shared_bytes = 16384};

std::size_t groups(GpuLaunch launch) { return std::size_t{launch.groups_x} * launch.groups_y; }

TEST(Geometry, EachKindOfGridGetsEnoughGroups) {
  EXPECT_EQ(groups(gpu_launch(Grid::per_element(1'000'003), 128, modest)), 7813);
  EXPECT_EQ(groups(gpu_launch(Grid::per_sample(100, 385, 32), 128, modest)), 13);
  EXPECT_EQ(groups(gpu_launch(Grid::per_element(129), 128, modest)), 2);
  EXPECT_EQ(groups(gpu_launch(Grid::per_sample(1, 385), 128, modest)), 4);
  EXPECT_EQ(groups(gpu_launch(Grid::subgroup_per_row(9, 385), 128, modest)), 3);
  EXPECT_EQ(groups(gpu_launch(Grid::group_per_row(9, 385), 128, modest)), 9);
  EXPECT_EQ(groups(gpu_launch(Grid::group_per_tile(33, 65, 32, 32), 128, modest)), 6);
}

TEST(Geometry, AGridSpillsIntoItsSecondDimension) {
  const GpuLaunch launch = gpu_launch(Grid::per_sample(5'000'000, 385), 128, modest);
  const std::size_t needed = divide_up(std::size_t{385} * 5'000'000, 128);
  EXPECT_LE(launch.groups_x, modest.groups_x);
  EXPECT_GE(groups(launch), needed);
  EXPECT_LT(groups(launch), needed + launch.groups_y);
}

TEST(Geometry, WorkBeyondAnIndexIsRefused) {
  EXPECT_THROW(gpu_launch(Grid::per_sample(12'000'000, 385), 128, modest), Error);
  EXPECT_THROW(gpu_launch(Grid::per_sample(std::size_t{1} << 40, std::size_t{1} << 24), 128, modest), Error);
}

TEST(Geometry, GroupsArePowersOfTwoWithinTheDevicesLimit) {
  EXPECT_EQ(group_size(modest), 128);
  EXPECT_EQ(group_size({.subgroup = 64, .group_threads = 192}), 128);
  EXPECT_EQ(group_size({.subgroup = 32, .group_threads = 1024}), 256);
}

TEST(Geometry, CpuTilesCoverEachCellOnce) {
  for (const std::size_t threads : {1, 2, 7, 16}) {
    for (const auto& [rows, columns] : {std::pair(1, 385), {3, 1540}, {1000, 1}, {61, 17}}) {
      const auto tiles = cpu_tiles(Grid::per_sample(rows, columns).costing(1'000'000), threads);
      std::vector<int> visits(rows * columns);
      for (const kernels::Tile& tile : tiles) {
        EXPECT_EQ(tile.first_column % kernels::widest_vector, 0);
        for (auto row = tile.first_row; row < tile.end_row; ++row) {
          for (auto column = tile.first_column; column < tile.end_column; ++column)
            ++visits.at(row * columns + column);
        }
      }
      EXPECT_EQ(tiles.size(), threads);
      EXPECT_EQ(std::ranges::count(visits, 1), rows * columns);
    }
  }
}

TEST(Geometry, PiecesCoverATileAndNoneIsEmpty) {
  for (const std::size_t rows : {2, 7, 61, 1000}) {
    const Grid grid = Grid::per_sample(rows, 20).costing(1'000'000);
    const auto tiles = cpu_tiles(grid, 3);
    const std::size_t pieces = pieces_per_tile(grid, tiles);
    EXPECT_EQ(pieces > 1, rows > 2);
    for (const kernels::Tile& tile : tiles) {
      std::uint32_t row = tile.first_row;
      for (std::size_t index = 0; index < pieces; ++index) {
        const kernels::Tile piece = piece_of(tile, index, pieces);
        EXPECT_EQ(piece.first_row, std::exchange(row, piece.end_row));
        EXPECT_LT(piece.first_row, piece.end_row);
      }
      EXPECT_EQ(row, tile.end_row);
    }
  }
}

TEST(Geometry, ASmallBlockStaysOnOneThread) {
  EXPECT_EQ(cpu_tiles(Grid::per_sample(30, 384).costing(8), 16).size(), 1);
}

using Launches = OnEachBackend;
DSP_ON_EACH_BACKEND(Launches);

TEST_P(Launches, ReachEverySampleOfAGridThatSpills) {
  constexpr std::uint32_t frames = 330'000, channels = 384;
  const Words samples = zeros<std::uint32_t>(stream(), std::size_t{frames} * channels);
  exercise(stream(), samples, samples,
           {.job = kernels::exercise_add, .rows = frames, .columns = channels, .amount = 1},
           Grid::per_sample(frames, channels));
  const Words sums(device(), frames);
  exercise(stream(), samples, sums, {.job = kernels::exercise_sum_rows, .rows = frames, .columns = channels},
           Grid::subgroup_per_row(frames, channels));
  EXPECT_EQ(std::ranges::count(download(stream(), sums), channels), frames);
}

TEST_P(Launches, EachProgramOfAKernelHasItsOwnGroup) {
  for (const std::uint32_t group : {64U, 128U})
    EXPECT_EQ(KernelHandle(device(), kernels::exercise, 0, group).loaded().group, group);
}

TEST_P(Launches, ReduceRowsOfAnyLength) {
  for (const std::uint32_t columns : {1, 7, 385}) {
    const Words sums(device(), 3);
    exercise(stream(), upload(stream(), counting(3 * columns)), sums,
             {.job = kernels::exercise_sum_rows, .rows = 3, .columns = columns},
             Grid::subgroup_per_row(3, columns));
    const std::uint32_t first = columns * (columns - 1) / 2, step = columns * columns;
    EXPECT_THAT(download(stream(), sums), testing::ElementsAre(first, first + step, first + 2 * step));
  }
}

}  // namespace
}  // namespace dsp
