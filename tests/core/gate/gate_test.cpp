// Plays random sequences of gaps, seeks, stalls and changes through a gate, and checks each event that passes
// against a record of what really happened.
#include "core/gate/gate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace dsp {
namespace {

using std::chrono::milliseconds;

/// A live stream at 1 kHz, so a frame is a millisecond. Both controls come from the same recording.
/// Odd seeds go without them, since their settling would hide a fault in that of the events.
class Experiment {
 public:
  explicit Experiment(unsigned seed) : random_(seed) {
    const Signal signal{rate, ChannelTable(1)};
    if (seed % 2 == 0) settings_.enable_level = settings_.veto_level = 1;
    settings_.window_s = 0.5;
    settings_.veto_hold_s = 0.01;
    choose_limits();
    gate_.start(settings_, {});
    gate_.begin(rate, {std::string(event_fields)});
    for (const bool is_veto : {false, true}) gate_.control(is_veto).begin(signal);
  }

  void step() {
    if (chance(0.02)) lose(between(1, 200));
    if (chance(0.01)) seek();
    if (chance(0.01)) change();
    if (chance(0.01)) change_upstream();
    const std::int64_t frames = between(1, 30);
    record(frames);
    // After a stall, the blocks that piled up come without time passing.
    if (chance(0.02)) now_ms_ += between(1, 400);
    now_ms_ = std::max(now_ms_, origin_ms_ + frame_);
    release();
    // The controls may lag, as behind a queue.
    for (const bool is_veto : {false, true}) {
      if (chance(0.8)) deliver(is_veto);
      release();
    }
  }

  [[nodiscard]] std::size_t passed() const { return passed_.size(); }

 private:
  struct Passed {
    std::int64_t signal_ms, clock_ms;
  };
  struct ControlBlock {
    std::int64_t first_frame;
    std::vector<float> samples;
    bool follows_gap;
  };
  static inline const Rate rate{1000, 1};

  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return std::uniform_int_distribution(lowest, highest)(random_);
  }
  static std::int64_t ms(double seconds) { return std::llround(seconds * 1000); }

  void choose_limits() {
    settings_.is_armed = chance(0.9);
    settings_.refractory_s = rate.seconds(between(0, 60));
    settings_.max_rate_hz = static_cast<double>(2 * between(1, 10));
    settings_.settle_s = rate.seconds(between(0, 80));
    settings_.max_age_s = rate.seconds(between(20, 300));
  }

  void disturb(std::int64_t lead_ms = 0) {
    for (std::int64_t after = 0; after < lead_ms + ms(settings_.settle_s); ++after)
      truth_[frame_ + after].settles = true;
  }
  void lose(std::int64_t frames) {
    frame_ += frames;
    signal_ms_ += frames;
    follows_gap_ = true;
  }
  void seek() {
    gate_.flush();
    truth_.clear();
    for (auto& blocks : undelivered_) blocks.clear();
    frame_ = between(0, 100000);
    origin_ms_ = now_ms_ - frame_;
    follows_gap_ = true;
  }
  void change() {
    const Gate::Settings before = settings_;
    choose_limits();
    gate_.update(settings_);
    if (settings_ == before) return;
    for (auto& [frame, truth] : truth_) truth.settles = truth.settles || frame < frame_;
    if (!follows_gap_) disturb();
  }
  void change_upstream() {
    gate_.unsettle(milliseconds(7));
    if (!follows_gap_) disturb(7);
  }

  void record(std::int64_t frames) {
    if (follows_gap_) disturb();
    Events events{frame_, frame_ + frames};
    for (auto& blocks : undelivered_) blocks.push_back({frame_, {}, follows_gap_});
    follows_gap_ = false;
    for (; frame_ < events.end_frame; ++frame_) {
      is_enabled_ = is_enabled_ != chance(is_enabled_ ? 0.005 : 0.05);
      Truth& truth = truth_[frame_];
      truth = {signal_ms_++, truth.settles, is_enabled_, chance(0.005)};
      undelivered_[0].back().samples.push_back(truth.is_enabled ? 1 : 0.9F);
      undelivered_[1].back().samples.push_back(truth.is_vetoed ? -1 : 0.9F);
      for (std::int32_t channel = 0; channel < 4; ++channel) {
        if (chance(0.03)) events.records.push_back({frame_, channel, 1});
      }
    }
    gate_.push(events, milliseconds(origin_ms_));
  }

  void deliver(bool is_veto) {
    for (const ControlBlock& block : std::exchange(undelivered_.at(is_veto ? 1 : 0), {})) {
      if (block.follows_gap) gate_.control(is_veto).interrupt();
      gate_.control(is_veto).push(block.samples, milliseconds(origin_ms_ + block.first_frame),
                                  gate_.rule(is_veto));
    }
  }

  void release() {
    while (const auto events = gate_.next(Gate::Now{milliseconds(now_ms_), milliseconds(now_ms_)})) {
      for (const Event& event : events->records) check(event.frame);
    }
  }

  void check(std::int64_t frame) {
    const Truth truth = truth_.at(frame);
    EXPECT_TRUE(settings_.is_armed);
    EXPECT_FALSE(truth.settles);
    EXPECT_TRUE(!settings_.enable_level || truth.is_enabled);
    for (std::int64_t earlier = frame - ms(settings_.veto_hold_s); earlier <= frame; ++earlier)
      EXPECT_FALSE(settings_.veto_level && truth_.contains(earlier) && truth_[earlier].is_vetoed);
    EXPECT_LE(now_ms_ - origin_ms_ - frame, ms(settings_.max_age_s));
    passed_.push_back({truth.signal_ms, now_ms_});
    for (const auto axis : {&Passed::signal_ms, &Passed::clock_ms}) {
      const auto within = [&](double seconds) {
        return std::ranges::count_if(
            passed_, [&](const Passed& one) { return passed_.back().*axis - one.*axis < ms(seconds); });
      };
      EXPECT_LE(within(settings_.refractory_s), 1);
      EXPECT_LE(within(settings_.window_s), settings_.max_rate_hz * settings_.window_s);
    }
  }

  struct Truth {
    std::int64_t signal_ms = 0;
    bool settles = false, is_enabled = false, is_vetoed = false;
  };

  std::mt19937 random_;
  Gate gate_;
  Gate::Settings settings_;
  std::int64_t frame_ = 0, origin_ms_ = 0, signal_ms_ = 0, now_ms_ = 0;
  bool follows_gap_ = true, is_enabled_ = true;
  std::map<std::int64_t, Truth> truth_;
  std::array<std::vector<ControlBlock>, 2> undelivered_;
  std::vector<Passed> passed_;
};

TEST(AGate, KeepsItsLimitsThroughAnyGapsSeeksStallsAndChanges) {
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Experiment experiment(seed);
    for (int step = 0; step < 2000 && !HasFailure(); ++step) experiment.step();
    // That is half a minute, and a gate that passed nothing would keep all limits.
    EXPECT_GT(experiment.passed(), 50);
  }
}

TEST(AControl, KeepsItsHoldWhenItStartsAgain) {
  const Control::Rule rule{true, 1, milliseconds(100), {}};
  Control veto;
  veto.begin({{1000, 1}, ChannelTable(1)});
  veto.push(std::vector<float>{0, 2, 0}, milliseconds(5000), rule);
  veto.clear();
  veto.push(std::vector<float>(200), {}, rule);
  EXPECT_FALSE(veto.allows(milliseconds(98)));
  EXPECT_TRUE(veto.allows(milliseconds(99)));
}

TEST(AGate, RemembersItsPulsesAcrossARestart) {
  Gate gate;
  const auto passes_at = [&](milliseconds steady_time) {
    gate.start({.refractory_s = 1, .settle_s = 0}, {});
    gate.begin({1000, 1}, {std::string(event_fields)});
    gate.push({0, 10, {{5, 0, 1}}}, {});
    return gate.next(Gate::Now{milliseconds(10), steady_time})->records.size();
  };
  EXPECT_EQ(passes_at(milliseconds(5000)), 1);
  EXPECT_EQ(passes_at(milliseconds(5999)), 0);
  EXPECT_EQ(passes_at(milliseconds(6000)), 1);
}

}  // namespace
}  // namespace dsp
