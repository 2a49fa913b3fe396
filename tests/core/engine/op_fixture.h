// Feeds ops in blocks of chosen sizes, on each GPU back end and with each of the CPU's instruction sets.
#pragma once

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/engine/launch_line.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {

/// Frames by channels, in double, for the plain loops that give the expected values.
struct Samples {
  std::size_t frames = 0, channels = 1;
  std::vector<double> values = std::vector<double>(frames * channels);

  double& operator()(std::size_t frame, std::size_t channel) { return values[frame * channels + channel]; }
  double operator()(std::size_t frame, std::size_t channel) const {
    return values[frame * channels + channel];
  }
  [[nodiscard]] std::vector<double> column(std::size_t channel) const {
    std::vector<double> result(frames);
    for (std::size_t frame = 0; frame < frames; ++frame) result[frame] = (*this)(frame, channel);
    return result;
  }
  [[nodiscard]] double peak() const {
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    return largest;
  }
};

/// Normal noise on an offset. Each value is a float, so that the op and the plain loop see the same.
inline Samples noise(std::size_t frames, std::size_t channels, double offset = 0) {
  std::mt19937 random(frames * 31 + channels);
  std::normal_distribution<float> normal(static_cast<float>(offset), 1);
  Samples samples{frames, channels};
  for (double& value : samples.values) value = normal(random);
  return samples;
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The largest difference; infinite if the shapes differ or a value is NaN.
inline double distance(const Samples& actual, const Samples& expected) {
  if (actual.values.size() != expected.values.size()) return INFINITY;
  double largest = 0;
  for (std::size_t index = 0; index < actual.values.size(); ++index) {
    const double difference = std::abs(actual.values[index] - expected.values[index]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

/// Gathers what an op puts out, and checks that it has no holes.
struct Gathered final : Output {
  explicit Gathered(Stream& from) : stream(from) {}

  void put(Block block) override {
    EXPECT_FALSE(block.empty());
    follow(block.first_frame, block.end_frame());
    for (const float value : download(stream, block.samples)) samples.values.push_back(value);
    samples.channels = block.channels;
    samples.frames += block.frames();
  }
  void put(Events more) override {
    follow(more.first_frame, more.end_frame);
    for (const Event& event : more.records)
      EXPECT_TRUE(event.frame >= more.first_frame && event.frame < more.end_frame);
    events.insert(events.end(), more.records.begin(), more.records.end());
  }
  void follow(std::int64_t first, std::int64_t end) {
    if (next_frame && !allows_gaps) {
      EXPECT_EQ(first, *next_frame);
    }
    next_frame = end;
    ++puts;
  }

  Stream& stream;
  Samples samples;
  std::vector<Event> events;
  std::optional<std::int64_t> next_frame;
  bool allows_gaps = false;
  int puts = 0;
};

class OpTest : public OnEachBackend {
 protected:
  static constexpr double rate_hz = 30000;
  /// Beyond 32 bits, as after two days of recording.
  static constexpr std::int64_t origin = 5'000'000'000;

  dsp::OpContext context_for(ChannelTable table, bool is_live = false) {
    return {stream(),
            {Rate::from_hz(rate_hz), std::move(table)},
            is_live,
            {.warn = [this](const std::string& text) { warnings.push_back(text); }}};
  }

  static Block block_of(const Samples& samples) {
    return {upload(stream(), std::vector<float>(samples.values.begin(), samples.values.end())),
            samples.channels};
  }
  /// Zeros, in the shape of `like`.
  static Block new_block(const Samples& like) { return block_of({like.frames, like.channels}); }
  static Samples samples_of(const Block& block) {
    const std::vector<float> values = download(stream(), block.samples);
    return {block.frames(), block.channels, {values.begin(), values.end()}};
  }

  /// Feeds the samples as one run, in blocks whose sizes go round `sizes`.
  static void feed(Op& op, const Samples& input, const std::vector<std::size_t>& sizes, Output& output,
                   std::int64_t first_frame = origin) {
    const Block whole{block_of(input).samples, input.channels, first_frame};
    for (std::size_t done = 0, turn = 0; done < input.frames; ++turn) {
      const std::size_t frames = std::min(sizes[turn % sizes.size()], input.frames - done);
      op.process(whole.part(done, frames), output);
      done += frames;
    }
  }

  static Gathered run(Op& op, const Samples& input, const std::vector<std::size_t>& sizes) {
    Gathered output(stream());
    output.next_frame = origin;
    feed(op, input, sizes, output);
    op.drain(Ending::end_of_stream, output);
    EXPECT_EQ(output.next_frame, origin + static_cast<std::int64_t>(input.frames));
    return output;
  }

  /// Calls `test` once on a GPU, and on the CPU once for each instruction set that this processor has.
  template <class Test>
  void on_each_target(const Test& test) {
    if (GetParam() != Backend::cpu) return test();
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target | HWY_SCALAR | HWY_EMU128);
      test();
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  /// One block, and a mixture of tiny and large ones.
  static inline const std::vector<std::vector<std::size_t>> blockings{{1'000'000},
                                                                      {1, 37, 700, 2, 1, 129, 3000}};
  std::vector<std::string> warnings;
};

}  // namespace dsp
