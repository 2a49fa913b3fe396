#include "core/stages/detect/noise_adapter.h"

#include <cmath>

namespace dsp {

NoiseAdapter::NoiseAdapter(const OpContext& context, NoiseLevels::Estimator estimator, double time_constant_s)
    : context_(context),
      table_(context.input.table),
      weight_(-std::expm1(-context.input.rate.seconds(kernels::noise_piece) / time_constant_s)),
      meter_(context.stream, kernels::noise_piece, estimator, table_),
      piece_(context.stream, table_.size()) {}

std::size_t NoiseAdapter::room_at(std::int64_t frame) {
  return kernels::noise_piece - static_cast<std::uint64_t>(frame) % kernels::noise_piece;
}

bool NoiseAdapter::push(const Block& part, NoiseModel& noise) {
  for (const Block& sound : context_.losses->sound_parts(part, context_.input.rate)) piece_.append(sound);
  seen_ += part.frames();
  if (part.frames() < room_at(part.first_frame)) return false;
  const bool is_whole = seen_ == kernels::noise_piece && 2 * piece_.frames() >= seen_;
  if (is_whole) {
    const std::vector<double> levels = meter_.measure(piece_.all());
    for (std::size_t channel = 0; double& level : noise.levels) {
      // Ignore a flat piece. A channel that was flat when it was calibrated starts from its first noise.
      const double measured = is_flat(table_[channel], levels[channel]) ? level : levels[channel];
      if (level > 0 || !noise.scales.empty()) level += (level > 0 ? weight_ : 1) * (measured - level);
      ++channel;
    }
  }
  reset();
  return is_whole;
}

}  // namespace dsp
