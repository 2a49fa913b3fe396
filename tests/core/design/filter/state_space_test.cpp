#include <gtest/gtest.h>

#include <cmath>

#include "core/design/filter/cascade.h"
#include "tests/core/design/filter/butterworth.h"
#include "tests/core/design/filter/recurrence.h"

namespace dsp {
namespace {

using States = std::vector<SectionState<double>>;

double advance(const std::vector<StateVariable>& sections, States& states, double x) {
  for (std::size_t index = 0; index < sections.size(); ++index) x = states[index].advance(sections[index], x);
  return x;
}

/// The frames after which the rest of the impulse response sums to less than `fraction`.
std::int64_t tail_frames(const std::vector<StateVariable>& sections, double fraction) {
  States states(sections.size());
  advance(sections, states, 1);
  std::vector<double> response(20000);
  for (double& h : response) h = advance(sections, states, 0);
  for (double tail = 0; (tail += std::abs(response.back())) < fraction;) response.pop_back();
  return std::ssize(response);
}

TEST(StateTransition, EqualsSteppingFrameByFrame) {
  const auto sections = plan_cascade(butterworth(3, 10, 3000, 30000)).sections;
  const std::size_t size = 2 * sections.size();
  for (const int frames : {0, 1, 37, 1024}) {
    const std::vector<double> transition = state_transitions(sections, frames);
    ASSERT_EQ(transition.size(), size * size);
    for (std::size_t column = 0; column < size; ++column) {
      States states(sections.size());
      const auto state = [&](std::size_t row) -> double& {
        return row % 2 == 0 ? states[row / 2].band : states[row / 2].low;
      };
      state(column) = 1;
      for (int frame = 0; frame < frames; ++frame) advance(sections, states, 0);
      state(column) -= 1;
      for (std::size_t row = 0; row < size; ++row)
        EXPECT_NEAR(transition[row * size + column], state(row), 1e-12);
    }
  }
}

TEST(StateTransition, EachFurtherOneGoesTwiceAsFar) {
  const StateVariable one_pole{.low_rest = 0.125};
  const std::vector<double> transitions = state_transitions({&one_pole, 1}, 3, 4);
  ASSERT_EQ(transitions.size(), 16U);
  for (int index = 0; index < 4; ++index)
    EXPECT_NEAR(transitions[4 * index + 3], std::pow(0.875, 3 << index) - 1, 1e-15);
}

TEST(StateResponses, SumToTheStatesThatFilteringLeaves) {
  const auto sections = plan_cascade(butterworth(3, 10, 3000, 30000)).sections;
  const std::size_t size = 2 * sections.size(), frames = 100;
  const std::vector<double> responses = state_responses(sections, frames);
  States states(sections.size());
  std::vector<double> sums(size);
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const double x = std::sin(static_cast<double>(frame * frame));
    advance(sections, states, x);
    for (std::size_t row = 0; row < size; ++row) sums[row] += responses.at(frame * size + row) * x;
  }
  for (std::size_t row = 0; row < size; ++row)
    EXPECT_NEAR(sums[row], row % 2 == 0 ? states[row / 2].band : states[row / 2].low, 1e-12);
}

TEST(StateTransition, KeepsTheDigitsOfASlowPole) {
  const StateVariable slow{.low_rest = 0x1p-50};
  EXPECT_NEAR(state_transitions({&slow, 1}, 1000)[3] / std::expm1(1000 * std::log1p(-0x1p-50)), 1, 1e-14);
}

TEST(DecayFrames, CoverTheTailOfTheImpulseResponseAndLittleMore) {
  for (const Sections& design :
       {butterworth(5, 300, 6000, 30000), butterworth(32, 300, 6000, 30000), butterworth(1, 0, 30, 30000),
        butterworth(8, 14700, 0, 30000), butterworth(2, 7490, 7510, 30000)}) {
    const auto sections = plan_cascade(design).sections;
    const std::int64_t needed = tail_frames(sections, 2e-6);
    EXPECT_GE(decay_frames(sections, 2e-6), needed);
    EXPECT_LE(decay_frames(sections, 2e-6), 1.04 * needed);
  }
}

TEST(DecayFrames, FollowALongTimeConstant) {
  // The tail of this one-pole low-pass is (1 - low_rest)^n.
  const StateVariable slow{.low_rest = 1e-6, .out_rest = 0};
  EXPECT_NEAR(decay_frames({&slow, 1}, 1e-6) / (1e6 * std::log(1e6)), 1.01, 0.01);
}

TEST(DecayFrames, AreNoneWithoutMemoryAndSaturateWithoutDecay) {
  const StateVariable passing, endless{.low_rest = 1e-15, .out_rest = 0};
  EXPECT_EQ(decay_frames({}, 1e-6), 0);
  EXPECT_EQ(decay_frames({&passing, 1}, 1e-6), 0);
  EXPECT_EQ(decay_frames({&endless, 1}, 1e-6), std::int64_t{1} << 40);
}

}  // namespace
}  // namespace dsp
