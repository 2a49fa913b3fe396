#include "core/engine/live/stamp_offset.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace dsp {
namespace {

TEST(StampOffset, FollowsAClockThatDriftsButNotItsJitter) {
  const Rate rate(1000, 1);
  for (const double drift : {0.0, 100e-6, -100e-6}) {
    std::mt19937 random(1);
    std::normal_distribution jitter_s(0.0, 0.2e-3);
    StampOffset offset;
    std::set<std::int64_t> used;
    for (std::int64_t frame = 0; frame < 200000; frame += 10) {
      const double later_s = 0.3 + drift * rate.seconds(frame);
      offset.observe(frame, later_s + jitter_s(random), rate);
      ASSERT_NEAR(rate.seconds(offset.frames().value_or(0)), later_s, 1.5e-3);
      used.insert(offset.frames().value_or(0));
    }
    EXPECT_LE(used.size(), drift == 0 ? 1 : 21);
  }
}

}  // namespace
}  // namespace dsp
