#include "core/stages/measure/stats.h"

#include "core/device/transfers.h"

namespace dsp {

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

}  // namespace dsp
