#include "core/signal/rate.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/base/error.h"

namespace dsp {
namespace {

TEST(Rate, DecimalsBecomeTheirOwnFractions) {
  EXPECT_EQ(Rate::from_hz(30000.39), Rate(3000039, 100));
  EXPECT_EQ(Rate::from_hz(24414.0625), Rate(390625, 16));
  EXPECT_EQ(Rate::from_hz(30000), Rate(60000, 2));
  EXPECT_EQ(Rate::from_hz(0.1), Rate(1, 10));
}

TEST(Rate, ACalibratedRateKeepsTimeOverAnHour) {
  EXPECT_NEAR(Rate::from_hz(30000.352941).seconds(108001271), 108001271 / 30000.352941, 1e-7);
}

TEST(Rate, TheWholeRateIsAtLeastOne) {
  EXPECT_EQ(Rate(1, 10).rounded(), 1);
  EXPECT_EQ(Rate::from_hz(29999.76).rounded(), 30000);
}

TEST(Rate, WholeFramesForgiveRoundingOnly) {
  EXPECT_EQ(Rate(100, 1).whole_frames(0.29), 29);  // 0.29 * 100 is 28.999999999999996
  EXPECT_EQ(Rate::from_hz(29999.76).whole_frames(0.001), 29);
}

TEST(Rate, ImpossibleRatesAreRefused) {
  for (const double hz : {0.0, -1.0, 1e10, std::nan("")}) EXPECT_THROW(Rate::from_hz(hz), Error) << hz;
}

}  // namespace
}  // namespace dsp
