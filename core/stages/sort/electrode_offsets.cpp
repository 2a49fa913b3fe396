#include "core/stages/sort/electrode_offsets.h"

#include <Eigen/Core>

#include "core/base/quantiles.h"
#include "core/device/transfers.h"

namespace dsp {
namespace {

/// Many, since a slow wave looks like an offset within one.
constexpr Eigen::Index offset_pieces = 40;
/// Three standard deviations of a normal distribution, in median absolute deviations.
constexpr double clear_offset_deviations = 4.5;

}  // namespace

std::vector<double> clear_offsets(const OpContext& context, const Block& frames) {
  const Eigen::Index length = static_cast<Eigen::Index>(frames.frames()) / offset_pieces;
  if (length < 2) return {};
  const std::vector<float> samples = download(context.stream, frames.last(length * offset_pieces).samples);
  const Eigen::Map<const Eigen::ArrayXXf> x(samples.data(), static_cast<Eigen::Index>(frames.channels),
                                            length * offset_pieces);
  std::vector<double> offsets(frames.channels);
  // The first electrode is compared with 0, which shows an offset that all share.
  Eigen::ArrayXd last_means = Eigen::ArrayXd::Zero(offset_pieces);
  double last_offset = 0;
  bool are_clear = false;
  for (Eigen::Index index = 0; index < x.rows(); ++index) {
    const Channel& channel = context.input.table[index];
    if (!channel.is_active()) continue;
    Eigen::ArrayXd means(offset_pieces);
    std::vector<double> sound;
    for (Eigen::Index piece = 0; piece < offset_pieces; ++piece) {
      const auto own = x.row(index).segment(piece * length, length);
      means[piece] = own.cast<double>().mean();
      if (!is_flat(channel, own.maxCoeff() - own.minCoeff())) sound.push_back(means[piece]);
    }
    offsets[index] = sound.empty() ? median_of(Eigen::ArrayXd(means)) : median_of(sound);
    Eigen::ArrayXd differences = means - std::exchange(last_means, means);
    const double middle = median_of(differences),
                 scatter = median_of(Eigen::ArrayXd((differences - middle).abs()));
    are_clear = std::abs(offsets[index] - std::exchange(last_offset, offsets[index])) >
                    clear_offset_deviations * scatter ||
                are_clear;
  }
  return are_clear ? offsets : std::vector<double>();
}

std::vector<double> clear_offsets(const OpContext& context, const Replay& replay) {
  const Replay::Pieces pieces{offset_pieces, context.input.rate.seconds(128)};
  return clear_offsets(context, replay.gather(pieces, *context.origin, context.stream)->frames);
}

}  // namespace dsp
