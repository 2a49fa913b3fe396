// Clustering by modes, on points whose clusters are known.
#include "core/sort/learn/modes.h"

#include <gtest/gtest.h>

#include <random>

namespace dsp::sorting {
namespace {

Eigen::MatrixXf gaussian_points(int dimensions, int count, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  return Eigen::MatrixXf::NullaryExpr(dimensions, count, [&] { return normal(random); });
}

TEST(FindModes, LeavesOneModeWholeWhateverItsShape) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    Eigen::MatrixXf points = gaussian_points(24, 40 << (seed % 6), seed);
    points.row(0) = 8 * points.row(0).array().exp();
    points.row(1) *= 10;
    EXPECT_EQ(find_modes(points).size(), 1) << seed;
  }
}

TEST(FindModes, SeparatesClustersOfVeryDifferentSizesAndDistances) {
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    Eigen::MatrixXf points = gaussian_points(24, 830, seed);
    points.block(0, 500, 1, 300).array() += 8;
    points.block(1, 800, 1, 30).array() += 200;
    std::vector<std::vector<int>> modes = find_modes(points);
    std::ranges::sort(modes);
    ASSERT_EQ(modes.size(), 3) << seed;
    // At 8 standard deviations, hardly a point lies beyond the middle.
    EXPECT_NEAR(modes[0].size(), 500, 5);
    EXPECT_NEAR(modes[1].size(), 300, 5);
    EXPECT_EQ(modes[2].size(), 30);
    EXPECT_EQ(modes[2].front(), 800);
  }
}

TEST(FindModes, TakesPointsThatAreAllTheSame) {
  EXPECT_EQ(find_modes(Eigen::MatrixXf::Ones(6, 100)).size(), 1);
}

}  // namespace
}  // namespace dsp::sorting
