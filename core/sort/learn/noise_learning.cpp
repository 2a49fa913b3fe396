#include "core/sort/learn/noise_learning.h"

#include "core/base/quantiles.h"
#include "core/sort/model/decompose.h"

namespace dsp::sorting {
namespace {

using Eigen::Index;

/// The signal is judged in stretches. Each gives this many weights: of three shapes, at four moments.
constexpr Index noise_shapes = 3, noise_moments = 4, stretch_weights = noise_shapes * noise_moments;
constexpr Index max_noise_stretches = 2500;

struct Stretches {
  /// Shape [stretches * stretch_weights][sites].
  Eigen::MatrixXf weights;
  /// Each stretch's mean square on each site, in variances.
  Eigen::MatrixXf powers;
};

Stretches measure_stretches(const Excerpts& excerpts, const TimeBasis& basis, const Arena& arena) {
  const Index taps = basis.window.scored_length, hop = taps / 6, length = taps + (noise_moments - 1) * hop;
  const Index step = std::max(length / 2, excerpts.ends.back() / max_noise_stretches),
              sites = excerpts.samples.cols();
  std::vector<Index> starts;
  for (Index first = 0; const Index end : excerpts.ends) {
    for (; first + length <= end; first += step) starts.push_back(first);
    first = end;
  }
  Eigen::MatrixXf filters = Eigen::MatrixXf::Zero(length, stretch_weights);
  for (Index moment = 0; moment < noise_moments; ++moment) {
    filters.block(moment * hop, moment * noise_shapes, taps, noise_shapes) =
        basis.filters.block(basis.window.first_scored, 0, taps, noise_shapes);
  }
  const Index count = std::ssize(starts);
  Stretches measured{Eigen::MatrixXf(count * stretch_weights, sites), Eigen::MatrixXf(count, sites)};
  arena.for_each(sites, [&](Index site) {
    Eigen::MatrixXf cut(length, count);
    for (Index index = 0; index < count; ++index)
      cut.col(index) = excerpts.samples.col(site).segment(starts[index], length);
    measured.weights.col(site) = (filters.transpose() * cut).reshaped();
    measured.powers.col(site) = (cut / std::max(excerpts.deviations[site], 1e-12F)).colwise().squaredNorm() /
                                static_cast<float>(length);
  });
  return measured;
}

/// The stretches that are neither flat nor much louder than the quiet ones, on these sites. One with a lost
/// sample has the power NaN, and so is not among them.
std::vector<Index> quiet_stretches(const Stretches& stretches, SiteRange sites) {
  const Eigen::VectorXf powers = stretches.powers.middleCols(sites.first, sites.size()).rowwise().mean();
  constexpr float flat = 0.1F;
  std::vector<float> sorted;
  std::ranges::copy_if(powers, std::back_inserter(sorted), [](float power) { return power > flat; });
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  // Pure noise is nearly always below this, given how its power scatters on so few sites.
  const float limit =
      sorted[sorted.size() / 5] * (1.15F + 0.7F / std::sqrt(static_cast<float>(sites.size())));
  std::vector<Index> quiet;
  for (Index index = 0; index < powers.size(); ++index) {
    if (powers[index] > flat && powers[index] <= limit) quiet.push_back(index);
  }
  return quiet;
}

/// A mean reference or a short circuit leaves a direction without noise, and without spikes. It would seem
/// the best place to look for them, so it gets the usual noise.
Eigen::MatrixXd without_null_directions(const Eigen::MatrixXd& covariance) {
  const Eigenpairs pairs = eigenpairs_of(covariance);
  const double usual = pairs.values[(pairs.values.size() - 1) / 2];
  const Eigen::VectorXd values = (pairs.values.array() < 0.03 * usual).select(usual, pairs.values);
  return pairs.vectors * values.asDiagonal() * pairs.vectors.transpose();
}

}  // namespace

std::vector<bool> find_bad_sites(const Excerpts& excerpts, const Sites& sites) {
  const auto median_over = [](SiteRange range, const auto& value_of) {
    std::vector<float> values;
    for (std::uint32_t site = range.first; site < range.end; ++site) values.push_back(value_of(site));
    return upper_median(values);
  };
  const auto typical = [&](std::uint32_t site) { return excerpts.deviations[site]; };
  const float flat = 1e-3F * median_over({0, sites.count()}, typical);
  std::vector<bool> is_bad;
  for (const SiteRange shank : sites.shanks) {
    // What happens to most of a shank is no electrode's fault.
    const float typical_of_shank = median_over(shank, typical);
    std::vector<std::size_t> odd_pieces(shank.size());
    for (std::size_t piece = 0; piece < excerpts.ends.size() && shank.size() > 2; ++piece) {
      const auto deviation = [&](std::uint32_t site) { return excerpts.piece_deviations[site][piece]; };
      const float usual = median_over(shank, deviation);
      if (usual < 0.5F * typical_of_shank || usual > 2 * typical_of_shank || usual <= flat) continue;
      for (std::uint32_t site = shank.first; site < shank.end; ++site)
        odd_pieces[site - shank.first] +=
            deviation(site) < 0.3F * usual || deviation(site) > 4 * usual ? 1 : 0;
    }
    for (std::uint32_t site = shank.first; site < shank.end; ++site)
      is_bad.push_back(!(typical(site) > flat) || odd_pieces[site - shank.first] > excerpts.ends.size() / 20);
  }
  return is_bad;
}

std::vector<SpatialNoise::Local> learn_noise(const Excerpts& excerpts, const Sites& sites,
                                             const std::vector<bool>& is_bad, const TimeBasis& basis,
                                             const Arena& arena) {
  const Stretches stretches = measure_stretches(excerpts, basis, arena);
  std::vector<float> sound;
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (!is_bad[site]) sound.push_back(excerpts.deviations[site]);
  }
  const double usual = sound.empty() ? 1 : upper_median(sound);
  std::vector<SpatialNoise::Local> covariances(sites.count());
  arena.for_each(sites.count(), [&](std::uint32_t site) {
    const SiteRange range =
        sites.shanks[sites.shank_of[site]] & SiteRange{site - std::min(site, SpatialNoise::order), site + 1};
    const std::vector<Index> quiet = quiet_stretches(stretches, range);
    Eigen::MatrixXf weights(std::ssize(quiet) * stretch_weights, range.size());
    for (std::uint32_t back = 0; back < range.size(); ++back) {
      for (Index row = 0; const Index stretch : quiet) {
        weights.col(back).segment<stretch_weights>(stretch_weights * row++) =
            stretches.weights.col(site - back).segment<stretch_weights>(stretch * stretch_weights);
      }
    }
    // The sum counts a few more weights, of uncorrelated noise, in case there are hardly any.
    constexpr double spare_weights = 20, ridge = 0.02;
    const auto count = static_cast<double>(weights.rows());
    Eigen::MatrixXd covariance = without_null_directions((weights.transpose() * weights).cast<double>());
    for (std::uint32_t back = 0; back < range.size(); ++back)
      covariance(back, back) += spare_weights * std::pow(excerpts.deviations[site - back], 2);
    covariance /= count + spare_weights;
    std::vector<double> variances(covariance.diagonal().begin(), covariance.diagonal().end());
    covariance.diagonal().array() += ridge * upper_median(variances);
    for (std::uint32_t back = 0; back < range.size(); ++back) {
      if (is_bad[site - back])
        covariance(back, back) += 1e6 * std::max({std::ranges::max(variances), usual * usual, 1e-30});
    }
    covariances[site] = covariance;
  });
  return covariances;
}

}  // namespace dsp::sorting
