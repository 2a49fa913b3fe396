#include "core/design/sort/motion_fit.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace dsp::test {
namespace {

struct FiringTissue {
  int seconds, cells;
  double span_um, rate_hz;
  std::function<double(double time_s, double depth_um)> displacement_um;
  /// If it is above 0, each cell fires only for 40% of every such period.
  double turnover_s = 0;

  /// A fifth of the peaks lie anywhere, and all are pulled towards rows that are 20 µm apart.
  [[nodiscard]] Motion fitted(int threads = 2) const {
    std::mt19937 random(1);
    const auto uniform = [&] { return std::uniform_real_distribution()(random); };
    const auto normal = [&] { return std::normal_distribution()(random); };
    std::vector<PeakBin> bins;
    for (int second = 0; second < seconds; ++second) bins.push_back({second + 0.5});
    for (int cell = 0; cell < cells; ++cell) {
      const double x_um = 70 * uniform(), rest_um = (span_um + 400) * uniform() - 200,
                   size = 0.4 + 1.5 * uniform(), phase = uniform();
      std::exponential_distribution interval(2 * rate_hz * uniform());
      for (double time_s = 0; (time_s += interval(random)) < seconds;) {
        if (turnover_s > 0 && std::fmod(time_s / turnover_s + phase, 1) > 0.4) continue;
        double y_um =
            uniform() < 0.2 ? span_um * uniform() : rest_um + displacement_um(time_s, rest_um) + 3 * normal();
        y_um += 1.5 * std::sin(y_um * std::numbers::pi / 10);
        if (y_um < 10 || y_um > span_um - 10) continue;
        bins[static_cast<int>(time_s)].peaks.push_back({static_cast<float>(x_um + 5 * normal()),
                                                        static_cast<float>(y_um),
                                                        static_cast<float>(size + 0.1 * normal())});
      }
    }
    return fit_motion(bins, 0, span_um, Arena(threads));
  }

  /// The root mean square, at the worst of three depths.
  [[nodiscard]] double error_um(const Motion& motion) const {
    double worst = 0;
    for (const double depth_um : {0.15 * span_um, 0.5 * span_um, 0.85 * span_um}) {
      std::vector<double> sorted;
      for (int second = 0; second < seconds; ++second)
        sorted.push_back(displacement_um(second + 0.5, depth_um));
      std::ranges::sort(sorted);
      const double median = (sorted[seconds / 2] + sorted[(seconds - 1) / 2]) / 2;
      double sum = 0;
      for (int second = 0; second < seconds; ++second)
        sum += std::pow(
            motion.at(second + 0.5, depth_um + median) + median - displacement_um(second + 0.5, depth_um), 2);
      worst = std::max(worst, std::sqrt(sum / seconds));
    }
    return worst;
  }
};

TEST(MotionFit, FollowsALargeDriftThatVariesWithDepthOnAnyNumberOfThreads) {
  const FiringTissue tissue{100, 250, 1500, 2.5, [](double time_s, double depth_um) {
                              return 100 * std::sin(time_s / 16) * (1 - depth_um / 3000);
                            }};
  const Motion motion = tissue.fitted();
  EXPECT_LT(tissue.error_um(motion), 1.5);
  EXPECT_EQ(tissue.fitted(1).displacements_um, motion.displacements_um);
}

TEST(MotionFit, FindsAJumpInTheLastSeconds) {
  const FiringTissue tissue{100, 120, 620, 3, [](double time_s, double) { return time_s > 95 ? 45 : 0; }};
  EXPECT_LT(tissue.error_um(tissue.fitted()), 1);
}

TEST(MotionFit, IsRigidWhereSpikesAreFew) {
  const FiringTissue tissue{300, 25, 620, 0.7,
                            [](double time_s, double) { return 20 * std::sin(time_s / 48); }};
  const Motion motion = tissue.fitted();
  EXPECT_EQ(motion.depths_um.size(), 1);
  EXPECT_LT(tissue.error_um(motion), 2);
}

TEST(MotionFit, CellsThatComeAndGoAreNoDrift) {
  for (const int cells : {0, 12, 120})
    EXPECT_TRUE((FiringTissue{200, cells, 620, 3, [](double, double) { return 0; }, 130}.fitted().is_still()))
        << cells;
}

}  // namespace
}  // namespace dsp::test
