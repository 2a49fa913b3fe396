#include "core/design/filter/fractional_delay.h"

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "tests/core/design/refusal.h"

namespace dsp {
namespace {

/// The largest error on sines of amplitude 1, up to `highest` cycles a frame.
double worst_error(int taps, double delay, double highest) {
  const std::vector<double> weights = fractional_delay(taps, delay);
  double worst = 0;
  for (int step = 0; step <= 100; ++step) {
    const double omega = 2 * std::numbers::pi * highest * step / 100;
    std::complex<double> error = -std::polar(1.0, -omega * delay);
    for (int frame = -taps / 2; const double weight : weights)
      error += weight * std::polar(1.0, omega * frame++);
    worst = std::max(worst, std::abs(error));
  }
  return worst;
}

TEST(FractionalDelay, TwentyFourTapsKeepTheirBound) {
  for (int step = 0; step <= 26; ++step) EXPECT_LT(worst_error(24, step / 26.0, 0.4), 1e-3) << step;
}

TEST(FractionalDelay, MoreTapsAreMoreAccurateAndThenReachHigher) {
  for (int taps = 4; taps <= 48; taps += 4) {
    EXPECT_LT(worst_error(taps + 4, 0.4, 0.4), worst_error(taps, 0.4, 0.4)) << taps;
  }
  EXPECT_LT(worst_error(1024, 0.4, 0.49), 1e-6);
}

TEST(FractionalDelay, WeightsSumToOne) {
  for (const int taps : {2, 4, 6, 24, 65536}) {
    for (const double delay : {1e-300, 0.3, 1 - 1e-16}) {
      const std::vector<double> weights = fractional_delay(taps, delay);
      EXPECT_EQ(std::ssize(weights), taps);
      EXPECT_NEAR(std::reduce(weights.begin(), weights.end()), 1, 1e-12) << taps << ", " << delay;
    }
  }
}

TEST(FractionalDelay, AWholeDelayPicksOneFrame) {
  for (const int taps : {2, 6, 24}) {
    for (const int delay : {0, 1}) {
      std::vector<double> pick(taps);
      pick[taps / 2 - delay] = 1;
      EXPECT_EQ(fractional_delay(taps, delay), pick);
    }
  }
}

TEST(FractionalDelay, NamesImpossibleSettings) {
  for (const int taps : {-2, 0, 23, 65538}) {
    EXPECT_THAT([=] { fractional_delay(taps, 0.5); }, refuses_with("taps=" + std::to_string(taps)));
  }
  for (const double delay : {-0.1, 1.1, std::nan("")}) {
    EXPECT_THAT([=] { fractional_delay(24, delay); }, refuses_with("not between 0 and 1"));
  }
}

}  // namespace
}  // namespace dsp
