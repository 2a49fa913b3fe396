// dspstats: one statistic of each channel in each window, as NumPy computes it. `Reducer` does the sums and
// extremes, and `WindowRanks` the medians and percentiles.
#include <optional>

#include "core/device/transfers.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/reduce.h"
#include "core/primitives/window_ranks.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/windowed_op.h"

namespace dsp {
namespace {

class Stats final : public WindowedOp {
 public:
  /// The first six have the same values as the kernel's `reduce_` constants.
  enum class Measure { mean, std, rms, min, max, peak_to_peak, noise, percentile };

  struct Settings : WindowSettings {
    Measure measure = Measure::rms;
    double percentile = 50;
    bool post_messages = false;
  };

  Stats(const OpContext& context, const Settings& settings);

 private:
  void measure(const Block& frames, const Block& result) override;
  void inspect(const Block& result) override;

  Settings settings_;
  std::optional<Reducer> reducer_;
  std::optional<WindowRanks> ranks_;
  /// Scales a median absolute deviation to the standard deviation of Gaussian noise.
  std::optional<Pointwise> scaler_;
};

static_assert(word(Stats::Measure::std) == kernels::reduce_std &&
              word(Stats::Measure::peak_to_peak) == kernels::reduce_range);

Stats::Stats(const OpContext& context, const Settings& settings)
    : WindowedOp(context, settings), settings_(settings) {
  if (settings.measure < Measure::noise) {
    reducer_.emplace(stream());
    return;
  }
  ranks_.emplace(stream(), grid().window);
  if (settings.measure == Measure::noise) {
    scaler_.emplace(context, kernels::pointwise_same, output().channels())
        .set(std::vector<Pointwise::Line>(output().channels(), {.factor = 1 / normal_deviation}));
  }
}

void Stats::measure(const Block& frames, const Block& result) {
  if (reducer_) return reducer_->measure(frames, grid().window, grid().hop, word(settings_.measure), result);
  if (!scaler_) return ranks_->percentiles(frames, grid().window, grid().hop, settings_.percentile, result);
  ranks_->deviations(frames, grid().window, grid().hop, result);
  scaler_->run(result, result);
}

void Stats::inspect(const Block& result) {
  if (!settings_.post_messages) return;
  const std::vector<float> values = download(stream(), result.samples);
  auto row = values.begin();
  for (std::int64_t frame = result.first_frame; frame < result.end_frame(); ++frame) {
    const auto start = std::exchange(row, row + static_cast<std::ptrdiff_t>(result.channels));
    context().logger.report({frame, output().rate.seconds(frame), {start, row}});
  }
}

OptionTable<Stats::Settings> stats_options() {
  using Settings = Stats::Settings;
  using Measure = Stats::Measure;
  const Choices measures{
      "StatsMeasure",
      {{Measure::mean, "mean", "Arithmetic mean"},
       {Measure::std, "std", "Standard deviation, with ddof=0 as in NumPy"},
       {Measure::rms, "rms", "Root mean square"},
       {Measure::min, "min", "Smallest sample in the window"},
       {Measure::max, "max", "Largest sample in the window"},
       {Measure::peak_to_peak, "peak-to-peak", "Maximum minus minimum"},
       {Measure::noise, "noise", "Noise level: the median absolute deviation divided by 0.6745"},
       {Measure::percentile, "percentile",
        "The percentile given by the property percentile, interpolated linearly as in NumPy"}}};
  return join(
      {
          choice("measure", &Settings::measure, measures, "Statistic to compute for each channel and window"),
          number("percentile", &Settings::percentile, {0, 100},
                 "Percentile to compute with measure=percentile. 50 is the median")
              .only_with("measure=percentile",
                         [](const auto& set) { return set.measure == Measure::percentile; }),
          flag("post-messages", &Settings::post_messages,
               "Whether to also send each output frame to your program, as a message on GStreamer's "
               "bus. The message is named dspstats, and has the fields frame, time and values. "
               "gst-launch-1.0 -m prints it"),
      },
      window_options<Settings>());
}

Stage<Stats> describe_stats() {
  return {{.name = "dspstats",
           .title = "Statistics",
           .category = StageSummary::Category::analyzer,
           .summary = "Computes a statistic, such as the RMS or the noise level, of each channel in each "
                      "time window, and outputs it as a signal. Digital channels are dropped",
           .usage = "measure=rms window=0.1",
           .ports = {.changes_channels = true, .changes_rate = true},
           .examples = {{.options = "window=0.002 hop=0.001 measure=std",
                         .label = "std",
                         .down = 30,
                         .window = 60,
                         .channels = 5},
                        {.options = "window=0.002 hop=0.001 measure=noise",
                         .label = "noise",
                         .down = 30,
                         .window = 60,
                         .channels = 5}}},
          stats_options()};
}

const Registration<describe_stats> stats_registration;

}  // namespace
}  // namespace dsp
