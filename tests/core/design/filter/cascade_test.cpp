#include "core/design/filter/cascade.h"
#include "core/device/cpu/denormals.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/core/design/filter/butterworth.h"
#include "tests/core/design/filter/recurrence.h"
#include "tests/core/design/refusal.h"

namespace dsp {
namespace {

/// Corners as fractions of the rate.
struct Corners {
  double highpass, lowpass;

  [[nodiscard]] Sections design(int order) const { return butterworth(order, highpass, lowpass, 1); }
  [[nodiscard]] Sections stop(int order) const {
    return iirfilter({.order = order}, {highpass, lowpass, 1, true});
  }
  friend std::ostream& operator<<(std::ostream& out, Corners corners) {
    return out << corners.highpass << " to " << corners.lowpass;
  }
};

void run(const Cascade& cascade, std::vector<float>& signal) {
  for (const StateVariable& section : cascade.sections) {
    SectionState<float> state{.low = signal[0]};
    for (float& x : signal) {
      x = cascade.form == SectionForm::chamberlin
              ? state.advance_chamberlin(section, x, &section == cascade.sections.data())
              : state.advance(section, x, cascade.form == SectionForm::compensated);
    }
  }
}

/// The direct form, from the steady state of the first frame. Low and high poles take turns, or a wide
/// band-stop would lose all its digits between sections.
void run(Sections sections, std::vector<long double>& signal) {
  std::ranges::sort(sections, {}, &Section::a1);
  for (std::size_t turn = 0; turn < sections.size(); ++turn) {
    const Section& s = sections[turn % 2 == 0 ? turn / 2 : sections.size() - 1 - turn / 2];
    const long double first = signal[0], steady = first * (0.0L + s.b0 + s.b1 + s.b2) / (1.0L + s.a1 + s.a2);
    long double next = 0, after_next = 0;
    for (long double& value : signal) {
      const long double x = value - first, y = s.b0 * x + next;
      next = s.b1 * x - s.a1 * y + after_next;
      after_next = s.b2 * x - s.a2 * y;
      value = y + steady;
    }
  }
}

/// The largest error after a forward pass, or after a backward pass on top, over the input's peak.
double error_on(const Sections& sections, const Cascade& cascade, std::vector<float> signal) {
  const float peak = std::abs(std::ranges::max(signal, {}, [](float x) { return std::abs(x); }));
  std::vector<long double> exact(signal.begin(), signal.end());
  double worst = 0;
  for (int pass = 0; pass < 2; ++pass) {
    run(cascade, signal);
    run(sections, exact);
    for (std::size_t frame = 0; frame < signal.size(); ++frame) {
      const double error = std::abs(signal[frame] - exact[frame]);
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
    std::ranges::reverse(signal);
    std::ranges::reverse(exact);
  }
  return worst / peak;
}

std::vector<float> steps_and_noise(int frames) {
  std::mt19937 random(1);
  std::vector<float> signal(frames);
  for (int frame = 0; frame < frames; ++frame) {
    const double offset = frame < frames / 20 ? 700 : frame < frames / 2 ? -1000 : 1000;
    signal[frame] = static_cast<float>(offset + 100 * (random() * 0x1p-32 - 0.5));
  }
  return signal;
}

double error_of(const Sections& sections, int frames = 5000) {
  return error_on(sections, plan_cascade(sections), steps_and_noise(frames));
}

TEST(Cascade, ButterworthsUpToOrderEightKeepTheTolerance) {
  for (int order = 1; order <= 8; ++order) {
    for (const Corners corners : std::vector<Corners>{{1e-3, 0},
                                                      {0, 1e-3},
                                                      {0.25, 0},
                                                      {0, 0.25},
                                                      {0.49, 0},
                                                      {0, 0.49},
                                                      {0.01, 0.2},
                                                      {1e-3, 0.49},
                                                      {0.4, 0.49},
                                                      {0.485, 0.49},
                                                      {0.1, 0.101}}) {
      EXPECT_LT(error_of(corners.design(order)), 1e-5) << order << ": " << corners;
    }
  }
}

TEST(Cascade, TheLowestCornersKeepTheTolerance) {
  for (const int order : {1, 8, 32}) {
    for (const Corners corners : {Corners{1e-5, 0}, {0, 1e-5}, {1e-5, 1e-4}, {1e-5, 0.49}}) {
      EXPECT_LT(error_of(corners.design(order), 300000), 1e-5) << order << ": " << corners;
    }
  }
}

TEST(Cascade, NoButterworthUpToOrderEightIsRefused) {
  const std::vector<double> edges{1e-5, 1.001e-5, 2e-5, 1e-4, 1e-3,   0.01,
                                  0.1,  0.1001,   0.25, 0.4,  0.4899, 0.49};
  for (int order = 1; order <= 8; ++order) {
    for (const double edge : edges) {
      EXPECT_NO_THROW(plan_cascade(butterworth(order, edge, 0, 1))) << order << ": " << edge;
      EXPECT_NO_THROW(plan_cascade(butterworth(order, 0, edge, 1))) << order << ": " << edge;
      for (const double lower : edges) {
        if (lower >= edge) break;
        EXPECT_NO_THROW(plan_cascade(butterworth(order, lower, edge, 1)))
            << order << ": " << Corners{lower, edge};
      }
    }
  }
}

TEST(Cascade, TheHighestOrdersKeepTheTolerance) {
  for (const int order : {31, 32}) {
    for (const Corners corners : {Corners{1e-3, 0}, {0, 1e-3}, {0, 0.49}, {0.01, 0.2}, {0.1, 0.11}}) {
      EXPECT_LT(error_of(corners.design(order), 20000), 1e-5) << order << ": " << corners;
    }
  }
}

TEST(Cascade, NoBandStopOfFourOctavesUpToOrderEightIsRefused) {
  for (int order = 1; order <= 8; ++order) {
    for (const double lower : {1e-5, 1e-4, 1e-3, 0.01, 0.02}) {
      for (const double width : {1.01, 2.0, 4.0, 16.0}) {
        const Corners corners{lower, lower * width};
        EXPECT_NO_THROW(plan_cascade(corners.stop(order))) << order << ": " << corners;
      }
    }
  }
}

TEST(Cascade, ABandStopKeepsTheToleranceOnAnOffsetOrIsRefused) {
  std::mt19937 random(1);
  std::vector<float> offset(400000);
  for (float& x : offset) x = static_cast<float>(9000 + 100 * (random() * 0x1p-32 - 0.5));
  for (const Corners corners : {Corners{1e-5, 4e-5}, {1e-4, 8e-4}, {1e-4, 3e-3}}) {
    for (const int order : {4, 8, 16, 26, 32}) {
      const Sections sections = corners.stop(order);
      try {
        EXPECT_LT(error_on(sections, plan_cascade(sections), offset), 1e-5) << order << ": " << corners;
      } catch (const Error& error) {
        EXPECT_TRUE(order > 8 || corners.lowpass > 16 * corners.highpass) << order << ": " << corners;
        EXPECT_THAT(error.what(), testing::HasSubstr("lower the order"));
      }
    }
  }
}

TEST(Cascade, ANarrowBandStaysInTune) {
  std::vector<float> hum(30000);
  for (int frame = 0; float& x : hum)
    x = static_cast<float>(std::sin(2 * std::numbers::pi * 49.6 / 2500 * frame++));
  const Sections sections = butterworth(5, 49.5, 50.5, 2500);
  EXPECT_LT(error_on(sections, plan_cascade(sections), hum), 1e-5);
}

TEST(Cascade, TheUsualSpikeFiltersTakeTheCheapestForm) {
  for (int order = 1; order <= 5; ++order) {
    for (const Corners hz : {Corners{300, 6000}, {300, 0}, {600, 3000}, {300, 9000}})
      EXPECT_EQ(plan_cascade(butterworth(order, hz.highpass, hz.lowpass, 30000)).form,
                SectionForm::chamberlin)
          << order << ": " << hz;
  }
}

TEST(Cascade, TheCheapestFormKeepsTheToleranceOnRandomFiltersAtAnyScale) {
  std::mt19937 random(2);
  const auto corner = [&] { return 0.499 * std::pow(1e-3, random() * 0x1p-32); };
  const FlushDenormals as_kernels_do;
  int cheap = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto [low, high] = std::minmax({corner(), corner()});
    const int order = 1 + static_cast<int>(random() % 8);
    const Corners corners{trial % 4 == 0 ? 0 : low, trial % 4 == 1 ? 0 : high};
    if (trial % 4 == 2 && high > 16 * low) continue;
    const Sections sections = trial % 4 == 2 ? corners.stop(order) : corners.design(order);
    const Cascade cascade = plan_cascade(sections);
    if (cascade.form != SectionForm::chamberlin) continue;
    ++cheap;
    std::vector<float> signal = steps_and_noise(8000);
    for (float& x : signal) x *= std::array{1e-24F, 1.F, 1e24F}[trial % 3];
    EXPECT_LT(error_on(sections, cascade, signal), 1e-5) << trial << ", " << order << ": " << corners;
  }
  EXPECT_GT(cheap, 100);
}

TEST(Cascade, CompensatesOnlyWhereItMust) {
  EXPECT_EQ(plan_cascade(butterworth(16, 300, 6000, 30000)).form, SectionForm::trapezoidal);
  const Sections slow = butterworth(2, 0, 0.6, 30000);
  Cascade cascade = plan_cascade(slow);
  EXPECT_EQ(cascade.form, SectionForm::compensated);
  cascade.form = SectionForm::trapezoidal;
  EXPECT_GT(error_on(slow, cascade, steps_and_noise(200000)), 1e-5);
}

TEST(Cascade, RunsSciPysSectionsOfOtherDesigns) {
  // cheby1(12, 1, 0.02)
  EXPECT_LT(error_of({{8.626642020791318e-22, 1.7253284041582636e-21, 8.626642020791318e-22,
                       -1.9851218400279198, 0.9852444338322108},
                      {1.0, 2.0, 1.0, -1.985614562356861, 0.9862448303778792},
                      {1.0, 2.0, 1.0, -1.986668639051134, 0.9881792805459415},
                      {1.0, 2.0, 1.0, -1.9883899644244842, 0.9909194620628534},
                      {1.0, 2.0, 1.0, -1.9908679639191509, 0.9942833551038619},
                      {1.0, 2.0, 1.0, -1.9941151065106115, 0.9980467288034347}}),
            1e-5);
  // ellip(6, 1, 60, 0.02)
  EXPECT_LT(
      error_of({{0.0009927805431651233, -0.0019128202754122813, 0.0009927805431651233, -1.9657500306227482,
                 0.9664549800964971},
                {1.0, -1.9881420446331282, 0.9999999999999998, -1.9789573286933204, 0.9815668805202447},
                {1.0, -1.9925470444917124, 0.9999999999999996, -1.9909425242427714, 0.9948634855897077}}),
      1e-5);
}

TEST(Cascade, MendsABadPairing) {
  Sections sections = butterworth(2, 1e-4, 0.4, 1);
  std::swap(sections[0].a1, sections[1].a1);
  std::swap(sections[0].a2, sections[1].a2);
  EXPECT_LT(error_of(sections, 30000), 1e-5);
}

TEST(Cascade, RunsSectionsThatLackPolesOrZeros) {
  for (const Section section : {Section{},
                                {.b0 = 0},
                                {0, 0, 1},
                                {0.25, 0.5, 0.25},
                                {.b0 = 0.01, .a1 = -0.99},
                                {.b0 = 0.1, .a1 = 0.9}}) {
    EXPECT_LT(error_of({section, section}), 1e-5) << section.b0;
  }
  EXPECT_EQ(error_of({}), 0);
  EXPECT_LT(error_on({}, {{StateVariable{}}}, steps_and_noise(100)), 1e-6);
}

TEST(Cascade, SpreadsAGainThatFloat32CannotHold) {
  for (const StateVariable& section : plan_cascade(butterworth(32, 0, 1e-3, 1)).sections) {
    EXPECT_THAT(section.out_low, testing::AllOf(testing::Gt(0.05), testing::Lt(20)));
  }
}

TEST(Cascade, NamesWhatItCannotRun) {
  const auto plan = [](const Sections& sections) { return [=] { plan_cascade(sections); }; };
  EXPECT_THAT(plan({{}, {.b1 = NAN}}), refuses_with("section 1 of the filter is not finite"));
  for (const Section section : {Section{.a1 = -1}, {.a1 = 1.5}, {.a2 = 1}, {.a1 = -2, .a2 = 0.99}}) {
    EXPECT_THAT(plan({section}), refuses_with("section 0 of the filter is unstable"));
  }
  EXPECT_THAT(plan(butterworth(32, 0.2, 0.2 + 1e-7, 1)), refuses_with("lower the order"));
  EXPECT_THAT(plan(butterworth(8, 0.2, 0.2 + 1e-9, 1)), refuses_with("widen the band"));
}

TEST(Cascade, PaddingCountsFirstOrderSectionsAsSciPyDoes) {
  EXPECT_EQ(filtfilt_padding({{1, 2, 1, -0.8, 0}, {1, 1, 0, -1.7, 0.8}}), 12);
  EXPECT_EQ(filtfilt_padding({{1, 2, 1, 0, 0}}), 9);
}

}  // namespace
}  // namespace dsp
