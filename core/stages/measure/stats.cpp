// One statistic of each channel in each window.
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
  /// The first six have the values of the kernel's measures.
  enum class Measure { mean, std, rms, min, max, peak_to_peak, noise, percentile };

  struct Settings : WindowSettings {
    Measure measure = Measure::rms;
    double percentile = 50;
    /// Whether each frame also becomes a report.
    bool post_messages = false;
  };

  Stats(const OpContext& context, const Settings& settings);

 private:
  void measure(const Block& frames, const Block& result) override;
  void inspect(const Block& result) override;

  Settings settings_;
  std::optional<Reducer> reducer_;
  std::optional<WindowRanks> ranks_;
  /// From a median deviation to a standard one.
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
  const Choices measures{"StatsMeasure",
                         {{Measure::mean, "mean", "The average"},
                          {Measure::std, "std", "The standard deviation, with ddof=0"},
                          {Measure::rms, "rms", "The root of the mean square"},
                          {Measure::min, "min", "The least"},
                          {Measure::max, "max", "The most"},
                          {Measure::peak_to_peak, "peak-to-peak", "The most less the least"},
                          {Measure::noise, "noise", "The median absolute deviation over 0.6745"},
                          {Measure::percentile, "percentile", "As in NumPy, interpolated linearly"}}};
  return join(
      {
          choice("measure", &Settings::measure, measures, "The statistic of each window"),
          number("percentile", &Settings::percentile, {0, 100},
                 "Which percentile measure=percentile gives, in per cent")
              .only_with("measure=percentile",
                         [](const auto& set) { return set.measure == Measure::percentile; }),
          flag("post-messages", &Settings::post_messages,
               "Whether each frame is also an element message on the bus: dspstats, with frame, time and "
               "values"),
      },
      window_options<Settings>());
}

Stage<Stats> describe_stats() {
  return {{.name = "dspstats",
           .title = "Statistics",
           .category = StageSummary::Category::analyzer,
           .summary =
               "Gives a statistic of each channel in each window, as a signal; digital channels are dropped",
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
