#include "tests/core/design/filter/butterworth.h"

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "core/design/filter/cascade.h"
#include "tests/core/design/refusal.h"

namespace dsp {
namespace {

constexpr double rate_hz = 30000;

std::complex<long double> response(const Sections& sections, double hz) {
  const auto delay = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * hz / rate_hz);
  const auto quadratic = [&](long double a, long double b, long double c) {
    return a + delay * (b + delay * c);
  };
  std::complex<long double> product = 1;
  for (const Section& s : sections) product *= quadratic(s.b0, s.b1, s.b2) / quadratic(1, s.a1, s.a2);
  return product;
}

void expect_same_response(const Sections& ours, const Sections& scipy) {
  EXPECT_EQ(ours.size(), scipy.size());
  for (const double hz : {0, 3, 10, 100, 300, 1000, 6000, 14000, 15000}) {
    EXPECT_LT(std::abs(response(ours, hz) - response(scipy, hz)), 1e-12) << hz;
  }
}

// The rows are those of scipy.signal.butter(..., fs=30000, output="sos").
TEST(Butterworth, HasSciPysResponse) {
  expect_same_response(
      butterworth(5, 300, 6000, rate_hz),
      {{0.0179052290775511, 0.0358104581551022, 0.0179052290775511, -0.41488281136493704, 0.1568801776748323},
       {1, 2, 1, -0.4964688276665688, 0.5739584248473685},
       {1, 0, -1, -1.1375979216362906, 0.19076020221856674},
       {1, -2, 1, -1.8972507975260808, 0.9014457490171331},
       {1, -2, 1, -1.9606312289011083, 0.9645632488794053}});
  expect_same_response(
      butterworth(3, 0, 1000, rate_hz),
      {{0.0009413137469932821, 0.0018826274939865641, 0.0009413137469932821, -0.8097840331950071, 0},
       {1, 1, 0, -1.7720773974823645, 0.8116666606889935}});
  expect_same_response(
      butterworth(4, 300, 0, rate_hz),
      {{0.9211709934999417, -1.8423419869998834, 0.9211709934999417, -1.8866095826215064, 0.8903397362840242},
       {1, -2, 1, -1.9492159580258417, 0.9530698953278909}});
  expect_same_response(butterworth(1, 10, 14000, rate_hz), {{0.9040258020669659, 0, -0.9040258020669659,
                                                             -0.1881612032201505, -0.8080516041339317}});
}

TEST(Butterworth, EveryOrderHasTheTextbookMagnitude) {
  const auto warp = [](double hz) { return std::tan(std::numbers::pi * hz / rate_hz); };
  for (int order = 1; order <= 32; ++order) {
    for (const auto& [highpass, lowpass] :
         {std::pair{0, 300}, {300, 0}, {300, 6000}, {290, 310}, {30, 14700}}) {
      const Sections sections = butterworth(order, highpass, lowpass, rate_hz);
      for (const double hz : {25, 280, 300, 305, 1000, 6100, 14750}) {
        const double w = warp(hz), lower = warp(highpass), upper = warp(lowpass);
        const double x = lowpass == 0 ? lower / w : (w * w - lower * upper) / (w * (upper - lower));
        EXPECT_NEAR(std::abs(response(sections, hz)) * std::hypot(1, std::pow(x, order)), 1, 1e-9)
            << order << ": " << highpass << " to " << lowpass << " at " << hz;
      }
    }
  }
}

TEST(Butterworth, IsPaddedByThreeTimesItsTaps) {
  for (int order = 1; order <= 32; ++order) {
    EXPECT_EQ(filtfilt_padding(butterworth(order, 300, 0, rate_hz)), 3 * (order + 1));
    EXPECT_EQ(filtfilt_padding(butterworth(order, 0, 7500, rate_hz)), 3 * (order + 1));
    EXPECT_EQ(filtfilt_padding(butterworth(order, 300, 6000, rate_hz)), 3 * (2 * order + 1));
  }
}

TEST(Butterworth, NamesWhatCannotBeDesigned) {
  const auto design = [](int order, double highpass, double lowpass, double rate = rate_hz) {
    return [=] { butterworth(order, highpass, lowpass, rate); };
  };
  EXPECT_THAT(design(5, 0, 20000), refuses_with("lowpass=20000 is not below half the rate (15000 Hz)"));
  EXPECT_THAT(design(5, 15000, 0), refuses_with("highpass=15000 is not below half the rate"));
  EXPECT_THAT(design(5, 0, 0), refuses_with("set highpass, lowpass or both"));
  EXPECT_THAT(design(5, 300, 300), refuses_with("highpass=300 is not below lowpass=300"));
  EXPECT_THAT(design(5, -1, 300), refuses_with("highpass=-1"));
  EXPECT_THAT(design(5, 300, NAN), refuses_with("lowpass=nan"));
  EXPECT_THAT(design(5, 300, 0, NAN), refuses_with("rate=nan"));
  EXPECT_THAT(design(32, 0, 1e-9), refuses_with("order=32: lower the order"));
  EXPECT_THAT(design(0, 300, 0), refuses_with("order=0"));
  EXPECT_THAT(design(33, 300, 0), refuses_with("order=33"));
}

}  // namespace
}  // namespace dsp
