#include "tests/core/engine/op_fixture.h"

namespace dsp {

void PrintTo(const Event& event, std::ostream* out) {
  *out << event.frame << ':' << event.channel << '=' << event.amplitude;
}

namespace {

ChannelTable linear_probe(std::size_t channels) {
  ChannelTable table(channels);
  for (std::size_t channel = 0; channel < channels; ++channel)
    table[channel].position = Position{0, 25.0 * static_cast<double>(channel)};
  return table;
}

/// Goes round -1, 0 and 1, so that the median deviation is 1, and a threshold of 5 lies at 7.4.
Samples quiet(std::size_t frames, std::size_t channels) {
  Samples samples{frames, channels};
  for (std::size_t index = 0; index < samples.values.size(); ++index)
    samples.values[index] = static_cast<double>(index / channels % 3) - 1;
  return samples;
}

/// The options of dspdetect, with its documented defaults.
struct Rule {
  double calibration_s, threshold = 5;
  std::string sign = "negative";
  double radius_um = 50, exclude_s = 0.001, border_s = 0.002;

  [[nodiscard]] std::string line() const {
    return fmt::format(
        "dspdetect screen=false calibration={} threshold={} sign={} radius={} exclude={} border={}",
        calibration_s, threshold, sign, radius_um, exclude_s, border_s);
  }
};

class Detection : public OpTest {
 protected:
  static Rule learning_from(double seconds) { return {seconds}; }

  /// The rule, word for word, on a linear probe.
  static std::vector<Event> expected(const Samples& x, const Rule& settings) {
    struct Candidate {
      std::int64_t frame, channel;
      double score;
    };
    std::vector<double> thresholds;
    for (std::size_t channel = 0; channel < x.channels; ++channel) {
      std::vector<double> column = x.column(channel);
      column.resize(std::min<std::size_t>(x.frames, std::lround(settings.calibration_s * rate_hz)));
      const double centre = median(column);
      for (double& value : column) value = std::abs(value - centre);
      thresholds.push_back(settings.threshold * median(column) / 0.6744897501960817);
    }
    std::vector<Candidate> candidates;
    const auto frames = static_cast<std::int64_t>(x.frames);
    for (std::int64_t frame = 1; frame + 1 < frames; ++frame) {
      for (std::int64_t channel = 0; channel < static_cast<std::int64_t>(x.channels); ++channel) {
        const double sign = x(frame, channel) < 0 ? -1 : 1, size = sign * x(frame, channel);
        if (settings.sign == (sign < 0 ? "positive" : "negative")) continue;
        if (size >= thresholds[channel] && size > sign * x(frame - 1, channel) &&
            size >= sign * x(frame + 1, channel)) {
          candidates.push_back({frame, channel, size / thresholds[channel]});
        }
      }
    }
    std::vector<Event> events;
    const auto reach = std::lround(settings.exclude_s * rate_hz),
               border = std::lround(settings.border_s * rate_hz);
    for (const Candidate& own : candidates) {
      const auto first = std::ranges::lower_bound(candidates, own.frame - reach, {}, &Candidate::frame);
      const auto end = std::ranges::upper_bound(candidates, own.frame + reach, {}, &Candidate::frame);
      const bool beaten = std::any_of(first, end, [&](const Candidate& rival) {
        return 25.0 * static_cast<double>(std::abs(rival.channel - own.channel)) <= settings.radius_um &&
               (rival.score > own.score || (rival.score == own.score && rival.frame < own.frame));
      });
      if (beaten || own.frame < border || own.frame >= frames - border) continue;
      events.push_back({origin + own.frame, static_cast<std::int32_t>(own.channel),
                        static_cast<float>(x(own.frame, own.channel))});
    }
    return events;
  }

  void check(const Samples& input, const Rule& settings, std::size_t at_least) {
    const std::vector<Event> right = expected(input, settings);
    ASSERT_GE(right.size(), at_least);
    on_each_target([&] {
      for (const auto& sizes : blockings) {
        const auto op = make_op(settings.line(), context_for(linear_probe(input.channels)));
        EXPECT_EQ(run(*op, input, sizes).events, right) << input.channels;
      }
    });
  }
};
DSP_ON_EACH_BACKEND(Detection);

TEST_P(Detection, AnyWidthAndSignEqualsThePlainLoop) {
  for (const std::size_t channels : {1, 3, 385}) {
    for (const char* sign : {"negative", "positive", "both"}) {
      Rule settings = learning_from(channels > 3 ? 0.01 : 0.1);
      settings.threshold = 2.5;
      settings.sign = sign;
      check(noise(channels > 3 ? 1500 : 9000, channels), settings, 30);
    }
  }
}

TEST_P(Detection, ThereIsNoCapOnEvents) {
  Rule settings = learning_from(0.01);
  settings.threshold = 0.01;
  settings.sign = "both";
  settings.radius_um = settings.exclude_s = settings.border_s = 0;
  check(noise(4000, 64), settings, 100'000);
}

TEST_P(Detection, OfEqualPeaksTheEarlierWinsAndSimultaneousOnesBothStay) {
  Samples input = quiet(900, 2);
  input(300, 0) = input(330, 1) = input(600, 0) = input(600, 1) = -20;
  const auto op = make_op("dspdetect", context_for(linear_probe(2)));
  EXPECT_THAT(run(*op, input, {301}).events,
              testing::ElementsAre(Event{origin + 300, 0, -20}, Event{origin + 600, 0, -20},
                                   Event{origin + 600, 1, -20}));
}

TEST_P(Detection, OnlyUsableElectrodesWithNoiseFire) {
  ChannelTable table = linear_probe(5);
  table[0].usable = false;
  table[1].kind = ChannelKind::analog;
  table[2].kind = ChannelKind::digital;
  Samples input = quiet(600, 5);
  for (std::size_t frame = 0; frame < input.frames; ++frame) input(frame, 3) = 0;
  for (std::size_t channel = 0; channel < 5; ++channel) input(300, channel) = channel == 4 ? -10 : -100;
  const auto op = make_op("dspdetect", context_for(table));
  EXPECT_THAT(run(*op, input, {100}).events, testing::ElementsAre(Event{origin + 300, 4, -10}));
  EXPECT_THAT(warnings, testing::ElementsAre(testing::StartsWith("1 channels were flat")));
}

TEST_P(Detection, NothingFiresNearAGap) {
  for (const double calibration_s : {0.001, 2.0}) {
    Samples input = quiet(300, 1);
    input(59, 0) = input(150, 0) = input(240, 0) = -20;
    const auto op = make_op(learning_from(calibration_s).line(), context_for(linear_probe(1)));
    Gathered output(stream());
    output.allows_gaps = true;
    feed(*op, input, {70}, output, 0);
    op->drain(Ending::gap, output);
    feed(*op, input, {70}, output, 1000);
    op->drain(Ending::end_of_stream, output);
    EXPECT_THAT(output.events, testing::ElementsAre(Event{150, 0, -20}, Event{1150, 0, -20}));
  }
}

/// The stretches of frames that the lists of events cover.
struct Covered final : Output {
  void put(Block /*block*/) override {}
  void put(Events events) override {
    if (events.first_frame == events.end_frame) return;
    if (ranges.empty() || ranges.back().second != events.first_frame)
      ranges.emplace_back(events.first_frame, 0);
    ranges.back().second = events.end_frame;
  }

  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
};

TEST_P(Detection, PausesWithinTheCalibrationStayGaps) {
  // The calibration ends within the second segment, with its last frame, within the third, or never.
  for (const double calibration_s : {0.015, 0.02, 0.025, 2.0}) {
    const auto op = make_op(learning_from(calibration_s).line(), context_for(linear_probe(1)));
    Covered output;
    for (const std::int64_t start : {0, 1000, 5000}) {
      feed(*op, quiet(300, 1), {70}, output, start);
      op->drain(start == 5000 ? Ending::end_of_stream : Ending::gap, output);
    }
    EXPECT_THAT(output.ranges, testing::ElementsAre(testing::Pair(0, 300), testing::Pair(1000, 1300),
                                                    testing::Pair(5000, 5300)))
        << calibration_s;
  }
}

TEST_P(Detection, WhatALiveCalibrationDropsIsNotReportedAsSilence) {
  const auto op = make_op(learning_from(0.01).line(), context_for(linear_probe(1), true));
  Covered output;
  feed(*op, quiet(900, 1), {70}, output, 0);
  op->drain(Ending::end_of_stream, output);
  EXPECT_THAT(output.ranges, testing::ElementsAre(testing::Pair(300, 900)));
}

TEST_P(Detection, EveryDetectorKeepsItsDistanceAcrossGapsButNotBackInTime) {
  // Each wants 300 frames between two events. Each segment has a peak at its frame 50.
  for (const char* line :
       {"dspcrossings level=10 refractory=0.01", "dsppeaks height=10 distance=0.01 window=0.02",
        "dspdetect calibration=0.002 sign=positive exclude=0.01 border=0",
        "dspdetect calibration=0.002 sign=positive exclude=0.01 border=0 after=0.0001"}) {
    Samples input = quiet(100, 1);
    input(50, 0) = 20;
    const auto op = make_op(line, context_for(linear_probe(1)));
    Gathered output(stream());
    output.allows_gaps = true;
    for (const std::int64_t start : {0, 101, 202, 303, 404, 1000, 1010}) {
      feed(*op, input, {30}, output, start);
      op->drain(Ending::gap, output);
    }
    op->reset();
    feed(*op, input, {30}, output, 1200);
    op->drain(Ending::end_of_stream, output);
    EXPECT_THAT(output.events, testing::ElementsAre(Event{50, 0, 20}, Event{353, 0, 20}, Event{1050, 0, 20},
                                                    Event{1060, 0, 20}, Event{1250, 0, 20}))
        << line;
  }
}

TEST_P(Detection, AcrossAGapOnlyNeighboursExcludeEachOther) {
  Samples before = quiet(300, 4), after = quiet(300, 4);
  before(290, 0) = after(5, 1) = after(5, 3) = -20;
  const auto op = make_op("dspdetect calibration=0.005 border=0", context_for(linear_probe(4)));
  Gathered output(stream());
  output.allows_gaps = true;
  feed(*op, before, {70}, output, 0);
  op->drain(Ending::gap, output);
  feed(*op, after, {70}, output, 302);
  op->drain(Ending::end_of_stream, output);
  EXPECT_THAT(output.events, testing::ElementsAre(Event{290, 0, -20}, Event{307, 3, -20}));
}

TEST_P(Detection, LiveEventsComeAsSoonAsTheyAreKnown) {
  Samples input = quiet(600, 1);
  input(100, 0) = input(539, 0) = -20;
  const auto op = make_op(learning_from(0.01).line(), context_for(linear_probe(1), true));
  Gathered output(stream());
  output.allows_gaps = true;
  feed(*op, input, {30}, output, 0);
  EXPECT_EQ(output.puts, 20);
  EXPECT_EQ(output.next_frame, 600 - op->latency_frames());
  EXPECT_THAT(output.events, testing::ElementsAre(Event{539, 0, -20}));
}

}  // namespace
}  // namespace dsp
