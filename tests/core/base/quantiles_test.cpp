#include "core/base/quantiles.h"

#include <gtest/gtest.h>

#include <vector>

namespace dsp {
namespace {

TEST(Quantiles, AnEvenCountHasThreeMedians) {
  std::vector<float> values{8, 1, 4, 2};
  EXPECT_EQ(lower_median(values), 2);
  EXPECT_EQ(median_of(values), 3);
  EXPECT_EQ(upper_median(values), 4);
}

TEST(Quantiles, TheyLieOnTheLinesBetweenTheSortedValues) {
  std::vector<double> values{30, 0, 10};
  EXPECT_EQ(quantile_of(values, 0), 0);
  EXPECT_EQ(quantile_of(values, 0.75), 20);
  EXPECT_EQ(quantile_of(values, 1), 30);
}

TEST(Quantiles, AnInfiniteNeighbourDoesNotSpoilTheMedian) {
  EXPECT_EQ(median_of(std::vector<float>{INFINITY, 2, 1}), 2);
}

}  // namespace
}  // namespace dsp
