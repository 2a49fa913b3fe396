#include <fmt/format.h>

#include "core/base/error.h"
#include "core/design/filter/cascade.h"
#include "tests/core/design/filter/butterworth.h"
#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

/// The textbook's direct form I, with enough digits to hide its weakness.
std::vector<double> filtered(const Sections& sections, const std::vector<double>& input, bool starts_steady) {
  std::vector<long double> values(input.begin(), input.end());
  for (const Section& s : sections) {
    using Real = long double;
    Real x1 = starts_steady ? values.front() : 0, x2 = x1;
    Real y1 = x1 * (Real{s.b0} + s.b1 + s.b2) / (Real{1} + s.a1 + s.a2), y2 = y1;
    for (Real& value : values) {
      const Real y = s.b0 * value + s.b1 * x1 + s.b2 * x2 - s.a1 * y1 - s.a2 * y2;
      x2 = std::exchange(x1, value);
      y2 = std::exchange(y1, y);
      value = y;
    }
  }
  return {values.begin(), values.end()};
}

std::vector<double> filtered_both_ways(const Sections& sections, const std::vector<double>& input) {
  const std::size_t padding = std::min<std::size_t>(filtfilt_padding(sections), input.size() - 1);
  std::vector<double> values;
  for (std::size_t k = padding; k > 0; --k) values.push_back(2 * input.front() - input[k]);
  values.insert(values.end(), input.begin(), input.end());
  for (std::size_t k = 1; k <= padding; ++k) values.push_back(2 * input.back() - input[input.size() - 1 - k]);
  for (int direction = 0; direction < 2; ++direction) {
    values = filtered(sections, values, true);
    std::ranges::reverse(values);
  }
  return {values.begin() + padding, values.end() - padding};
}

struct Butterworth {
  double highpass_hz, lowpass_hz;
  int order;
  bool zero_phase, starts_steady;

  [[nodiscard]] std::string line() const {
    return fmt::format("dspiir highpass={} lowpass={} order={} zero-phase={} initial={}", highpass_hz,
                       lowpass_hz, order, zero_phase, zero_phase || starts_steady ? "steady" : "rest");
  }
};

constexpr bool at_rest = false;

Butterworth butter(double highpass_hz, double lowpass_hz, int order, bool zero_phase,
                   bool starts_steady = true) {
  return {highpass_hz, lowpass_hz, order, zero_phase, starts_steady};
}

class Iirs : public OpTest {
 protected:
  static Samples expected(const Butterworth& settings, const Samples& input) {
    const Sections sections = butterworth(settings.order, settings.highpass_hz, settings.lowpass_hz, rate_hz);
    Samples result = input;
    for (std::size_t channel = 0; channel < input.channels && input.frames > 0; ++channel) {
      const auto column = settings.zero_phase
                              ? filtered_both_ways(sections, input.column(channel))
                              : filtered(sections, input.column(channel), settings.starts_steady);
      for (std::size_t frame = 0; frame < input.frames; ++frame) result(frame, channel) = column[frame];
    }
    return result;
  }

  void check(const Butterworth& settings, const Samples& input, bool is_live = false) {
    SCOPED_TRACE(fmt::format("{}-{} Hz, order {}, zero-phase {}, {} x {}", settings.highpass_hz,
                             settings.lowpass_hz, settings.order, settings.zero_phase, input.frames,
                             input.channels));
    const Samples right = expected(settings, input);
    const auto op = make_op(settings.line(), context_for(ChannelTable(input.channels), is_live));
    on_each_target([&] {
      for (const auto& sizes : blockings) {
        EXPECT_LE(distance(run(*op, input, sizes).samples, right),
                  1e-5 * std::max(input.peak(), right.peak()));
      }
    });
  }
};
DSP_ON_EACH_BACKEND(Iirs);

TEST_P(Iirs, AnyWidthEqualsThePlainLoop) {
  for (const std::size_t channels : {1, 3, 9, 385}) {
    for (const bool zero_phase : {false, true})
      check(butter(300, 6000, 5, zero_phase), noise(channels > 9 ? 4100 : 20000, channels, 20));
  }
}

TEST_P(Iirs, AnyOrderEqualsThePlainLoop) {
  for (const int order : {1, 2, 3, 4, 7, 11}) {
    check(butter(300, 6000, order, false, at_rest), noise(3000, 3, 5));
    check(butter(0, 3000, order, true), noise(3000, 17, 5));
  }
  check(butter(300, 6000, 11, false), noise(600, 67, 5));
}

TEST_P(Iirs, LowCornersOnAnOffsetStayAccurate) {
  for (const bool zero_phase : {false, true}) {
    check(butter(0.5, 0, 3, zero_phase), noise(150'000, 2, 1000));
    check(butter(0, 0.3, 4, zero_phase, at_rest), noise(150'000, 1, 1000));
    check(butter(1, 40, 5, zero_phase), noise(100'000, 1, 100));
  }
}

TEST_P(Iirs, ZeroPhaseTakesStreamsShorterThanItsPadding) {
  for (const std::size_t frames : {0, 1, 2, 33, 34, 35, 600})
    check(butter(300, 6000, 5, true), noise(frames, 3, 5));
}

TEST_P(Iirs, LiveZeroPhaseIsRightAndNoLaterThanItSays) {
  check(butter(300, 6000, 5, true), noise(6000, 3), true);
  const auto op = make_op(butter(300, 6000, 5, true).line(), context_for(ChannelTable(1), true));
  Gathered output(stream());
  for (std::size_t fed = 0; fed < 4000; fed += 10) {
    feed(*op, noise(10, 1), {10}, output, static_cast<std::int64_t>(fed));
    ASSERT_LE(fed + 10 - output.samples.frames, op->latency_frames());
  }
}

TEST_P(Iirs, ZeroPhaseNeverWritesToABlockThatItHasOutput) {
  struct Keeper final : Output {
    explicit Keeper(Stream& on) : stream(on) {}
    void put(Block block) override { kept.emplace_back(block, download(stream, block.samples)); }
    void put(Events /*events*/) override {}
    Stream& stream;
    std::vector<std::pair<Block, std::vector<float>>> kept;
  } output(stream());
  const auto op = make_op(butter(300, 6000, 5, true).line(), context_for(ChannelTable(3)));
  feed(*op, noise(20000, 3), {1, 700, 33, 5000}, output);
  op->drain(Ending::end_of_stream, output);
  ASSERT_GT(output.kept.size(), 2);
  for (const auto& [block, samples] : output.kept) EXPECT_TRUE(download(stream(), block.samples) == samples);
}

TEST_P(Iirs, ADigitalWordPassesExactly) {
  Samples input = noise(5000, 2);
  for (std::size_t frame = 0; frame < input.frames; ++frame) input(frame, 0) = frame % 7 == 0 ? 0xffffff : 64;
  for (const bool zero_phase : {false, true}) {
    const auto op =
        make_op(butter(300, 6000, 5, zero_phase).line(), context_for({{.kind = ChannelKind::digital}, {}}));
    EXPECT_TRUE(run(*op, input, blockings[1]).samples.column(0) == input.column(0));
  }
}

TEST_P(Iirs, AMarginBeyondTheLimitIsRefused) {
  EXPECT_THAT([&] { make_op(butter(0.5, 0, 5, true).line(), context_for(ChannelTable(6144))); },
              testing::ThrowsMessage<Error>(
                  testing::AllOf(testing::HasSubstr("highpass=0.5"), testing::HasSubstr("4 GiB"))));
}

}  // namespace
}  // namespace dsp
