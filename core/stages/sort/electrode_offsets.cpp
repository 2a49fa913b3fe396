#include "core/stages/sort/electrode_offsets.h"

#include <Eigen/Core>

#include "core/device/transfers.h"

namespace dsp {

std::vector<double> clear_offsets(const OpContext& context, const Block& frames) {
  // Fewer frames could show an offset by chance.
  constexpr std::size_t fewest_frames = 40;
  if (frames.frames() < fewest_frames) return {};
  const std::vector<float> samples = download(context.stream, frames.samples);
  const Eigen::Map<const Eigen::ArrayXXf> x(samples.data(), static_cast<Eigen::Index>(frames.channels),
                                            static_cast<Eigen::Index>(frames.frames()));
  std::vector<double> means(frames.channels);
  // The first electrode is compared with 0, which shows an offset that all share.
  Eigen::ArrayXd previous = Eigen::ArrayXd::Zero(x.cols());
  bool are_clear = false;
  for (Eigen::Index channel = 0; channel < x.rows(); ++channel) {
    if (!context.input.table[channel].is_active()) continue;
    const Eigen::ArrayXd own = x.row(channel).cast<double>(), difference = own - previous;
    means[channel] = own.mean();
    are_clear = are_clear || 2 * difference.mean() * difference.mean() > difference.square().mean();
    previous = own;
  }
  return are_clear ? means : std::vector<double>();
}

std::vector<double> clear_offsets(const OpContext& context, const Replay& replay) {
  // Many pieces, since a slow wave looks like an offset within one.
  const Replay::Pieces pieces{40, context.input.rate.seconds(128)};
  return clear_offsets(context, replay.gather(pieces, *context.origin, context.stream)->frames);
}

}  // namespace dsp
