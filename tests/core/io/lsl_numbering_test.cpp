#include "core/io/live/lsl_numbering.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace dsp::lsl {
namespace {

/// The index of the last of 2000 frames at 1 kHz, whose stamps are late by `late_s`.
std::int64_t last_index(const std::function<double(int)>& late_s, std::optional<double> gap_s = {}) {
  Numbering numbering({1000, 1}, gap_s);
  std::int64_t last = -1;
  for (int frame = 0; frame < 2000; ++frame) {
    InletQueue::Frame sent;
    sent.stamp_s = frame / 1000.0 + late_s(frame);
    numbering.push(sent, sent.stamp_s);
    while (const auto numbered = numbering.take()) last = numbered->index;
  }
  return last;
}

TEST(LslNumbering, ExactStampsShowALossOfOneFrame) {
  const auto late_s = [](int frame) { return frame < 500 ? 0 : 0.001; };
  EXPECT_EQ(last_index(late_s), 2000);
  EXPECT_EQ(last_index(late_s, 0.1), 1999);
}

TEST(LslNumbering, JitterIsNoLoss) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    double late_s = 0;
    EXPECT_EQ(last_index([&](int frame) {
                return frame % 10 ? late_s : late_s = std::uniform_real_distribution(0.0, 0.02)(random);
              }),
              1999);
  }
}

TEST(LslNumbering, AStallIsALossOnlyIfTheSenderDoesNotCatchUp) {
  EXPECT_EQ(
      last_index([](int frame) { return frame < 500 ? 0 : std::max(0.3004 - (frame - 500) * 0.00099, 0.0); }),
      1999);
  EXPECT_EQ(last_index([](int frame) { return frame < 500 ? 0 : 0.3004; }), 2299);
}

}  // namespace
}  // namespace dsp::lsl
