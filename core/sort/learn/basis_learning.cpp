#include "core/sort/learn/basis_learning.h"

#include "core/base/quantiles.h"
#include "core/design/filter/fractional_delay.h"
#include "core/sort/model/decompose.h"

namespace dsp::sorting {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

constexpr float clear_spike = 6;
constexpr Index max_basis_waveforms = 6000;
constexpr int alignment_taps = 8;

/// The covariance of `length` consecutive frames of noise with variance 1, from stretches without a spike.
MatrixXd noise_in_time(const Excerpts& excerpts, Index length, const Arena& arena) {
  const Index sites = excerpts.samples.cols(), stretch = 2 * length, wanted = 4000 / sites + 8;
  const Index step = std::max(stretch, excerpts.ends.back() / wanted);
  MatrixXd sums = MatrixXd::Zero(length, sites);
  arena.for_each(sites, [&](Index site) {
    if (excerpts.deviations[site] == 0) return;
    for (Index first = 0; first + stretch <= excerpts.ends.back(); first += step) {
      if (*std::ranges::upper_bound(excerpts.ends, first) < first + stretch) continue;
      const Eigen::VectorXf values =
          excerpts.samples.col(site).segment(first, stretch) / excerpts.deviations[site];
      if (values.hasNaN() || values.cwiseAbs().maxCoeff() > 4) continue;
      for (Index lag = 0; lag < length; ++lag)
        sums(lag, site) += values.head(stretch - lag).dot(values.tail(stretch - lag));
    }
  });
  const Eigen::VectorXd products = sums.rowwise().sum();
  if (!(products[0] > 0)) return MatrixXd::Identity(length, length);
  return MatrixXd::NullaryExpr(length, length, [&](Index row, Index column) {
    return products[std::abs(row - column)] / products[0];
  });
}

/// Whether most of a long shank has a good part of this peak, as in an artefact.
bool is_shared(const Excerpts& excerpts, SiteRange shank, SiteRange near, Index frame, float size) {
  constexpr std::uint32_t min_far_sites = 4;
  const auto count_in = [&](SiteRange range) {
    return (excerpts.samples.row(frame).segment(range.first, range.size()).array().abs() > size / 3).count();
  };
  const std::uint32_t far = shank.size() - near.size();
  return far >= min_far_sites && 2 * (count_in(shank) - count_in(near)) > far;
}

/// The waveforms of the spikes that peak on a site, there and on its neighbours, in standard deviations.
std::vector<Eigen::VectorXf> spikes_on(const Excerpts& excerpts, const Sites& sites, Index site,
                                       const BasisWindow& window, std::size_t limit) {
  const SiteRange near = sites.around(sites.shank_of[site], sites.y_um[site], 60, 16);
  const auto values = excerpts.samples.col(site);
  std::vector<Eigen::VectorXf> found;
  for (Index start = 0; const Index end : excerpts.ends) {
    for (Index peak = start + window.peak + alignment_taps; peak + window.length + alignment_taps < end;
         ++peak) {
      const float size = std::abs(values[peak]);
      if (size < clear_spike * excerpts.deviations[site] ||
          excerpts.samples
              .block(peak - window.peak - alignment_taps, near.first, window.length + 2 * alignment_taps,
                     near.size())
              .hasNaN() ||
          size < values.segment(peak - window.peak, window.length).cwiseAbs().maxCoeff() ||
          size < excerpts.samples.block(peak - window.peak, near.first, window.length, near.size())
                     .cwiseAbs()
                     .maxCoeff())
        continue;
      // A spike stands out from its surroundings, as a peak within an artefact does not.
      if (size * size < 8 * values.segment(peak - window.peak, window.length).squaredNorm() /
                            static_cast<float>(window.length))
        continue;
      if (size > 2 * clear_spike * excerpts.deviations[site] &&
          is_shared(excerpts, sites.shanks[sites.shank_of[site]], near, peak, size))
        continue;
      const double offset =
          0.5 * (values[peak + 1] - values[peak - 1]) /
          (2 * values[peak] - values[peak - 1] - values[peak + 1] + std::copysign(1e-20, values[peak]));
      const Index whole = offset > 0 ? 1 : 0;
      const std::vector<double> taps =
          fractional_delay(alignment_taps, std::clamp(static_cast<double>(whole) - offset, 0.0, 1.0));
      // The site itself, and two of its neighbours in turn.
      for (const Index other :
           {site, Index{near.first} + peak % near.size(), Index{near.first} + peak / 16 % near.size()}) {
        if (excerpts.deviations[other] == 0) continue;
        Eigen::VectorXf& waveform = found.emplace_back(Eigen::VectorXf::Zero(window.length));
        for (int tap = 0; tap < alignment_taps; ++tap) {
          waveform += static_cast<float>(taps[tap] / excerpts.deviations[other]) *
                      excerpts.samples.col(other).segment(
                          peak - window.peak + whole - alignment_taps / 2 + tap, window.length);
        }
      }
      peak += window.peak;
    }
    start = end;
  }
  std::vector<Eigen::VectorXf> kept;
  for (std::size_t index = 0; index < std::min(limit, found.size()); ++index)
    kept.push_back(found[found.size() > limit ? index * found.size() / limit : index]);
  return kept;
}

/// For each waveform, a weight that falls with its energy once that is far above the usual. A few artefacts
/// would otherwise outweigh all spikes.
Eigen::ArrayXf restraint_of(const Eigen::MatrixXf& waveforms) {
  constexpr float outsized = 20;
  const Eigen::ArrayXf energies = waveforms.colwise().squaredNorm();
  return (outsized * upper_median(Eigen::ArrayXf(energies)) / energies.max(1e-30F)).min(1).square();
}

/// The second moment of the waveforms without their noise. One that the leading components explain badly, as
/// when spikes overlap, counts less.
MatrixXd shapes_moment(const Eigen::MatrixXf& waveforms, const MatrixXd& noise, const MatrixXd& prior) {
  if (waveforms.cols() == 0) return prior;
  const auto length = static_cast<float>(waveforms.rows());
  Eigen::VectorXf weights = (waveforms.colwise().squaredNorm().array() + length).inverse();
  const Eigen::ArrayXf restraint = restraint_of(waveforms);
  MatrixXd moment;
  for (int round = 0; round < 2; ++round) {
    if (round > 0) {
      const Eigen::MatrixXf leading = eigenpairs_of(moment).vectors.leftCols(scored_shapes).cast<float>();
      const Eigen::ArrayXf rest =
          waveforms.colwise().squaredNorm() - (leading.transpose() * waveforms).colwise().squaredNorm();
      weights = (length / rest.max(length)).square();
    }
    weights.array() *= restraint;
    const Eigen::MatrixXf scaled = waveforms * weights.cwiseSqrt().asDiagonal();
    moment = (scaled * scaled.transpose()).cast<double>() - weights.sum() * noise;
  }
  const Eigenpairs pairs = eigenpairs_of(moment);
  const Eigen::VectorXd values = pairs.values.cwiseMax(0);
  // The prior weighs as much as 30 waveforms do, and at least 2%.
  const double share = 0.02 + 30 / (30 + static_cast<double>(waveforms.cols()));
  return pairs.vectors * (values / (values.sum() + 1e-30)).asDiagonal() * pairs.vectors.transpose() +
         share * prior;
}

}  // namespace

MatrixXd smooth_shapes(const BasisWindow& window, Rate rate) {
  const auto bell = [](double offset_ms, double width_ms) {
    return std::exp(-0.5 * std::pow(offset_ms / width_ms, 2));
  };
  const MatrixXd moment = MatrixXd::NullaryExpr(window.length, window.length, [&](Index row, Index column) {
    const double first = 1e3 * rate.seconds(row - window.peak),
                 second = 1e3 * rate.seconds(column - window.peak);
    return bell(first, 0.2) * bell(second, 0.2) * bell(first - second, 0.13) +
           0.15 * bell(first - 0.3, 0.7) * bell(second - 0.3, 0.7) * bell(first - second, 0.35);
  });
  return moment / moment.trace();
}

TimeBasis learn_basis(const Excerpts& excerpts, const Sites& sites, Rate rate, bool is_causal,
                      const Arena& arena) {
  const BasisWindow window(rate, is_causal);
  std::vector<std::vector<Eigen::VectorXf>> by_site(sites.count());
  arena.for_each(sites.count(), [&](Index site) {
    if (excerpts.deviations[site] == 0) return;
    by_site[site] = spikes_on(excerpts, sites, site, window, 2 * max_basis_waveforms / sites.count() + 3);
  });
  Index count = 0;
  for (const auto& found : by_site) count += std::ssize(found);
  Eigen::MatrixXf waveforms(window.length, count);
  for (const auto& found : by_site) {
    for (const Eigen::VectorXf& waveform : found) waveforms.col(--count) = waveform;
  }
  const MatrixXd noise = noise_in_time(excerpts, window.length, arena);
  const MatrixXd moment = shapes_moment(waveforms, noise, smooth_shapes(window, rate));

  // The filters of the scored shapes are the principal axes once the noise is white. The ridge keeps them
  // from amplifying what the acquisition's filters have removed.
  const auto scored_part = [&](const MatrixXd& matrix) {
    return matrix.block(window.first_scored, window.first_scored, window.scored_length, window.scored_length);
  };
  const MatrixXd whitener =
      whitener_of(scored_part(noise) + 0.1 * MatrixXd::Identity(window.scored_length, window.scored_length));
  MatrixXd scoring = MatrixXd::Zero(window.length, scored_shapes);
  scoring.middleRows(window.first_scored, window.scored_length) =
      whitener.transpose() *
      eigenpairs_of(whitener * scored_part(moment) * whitener.transpose()).vectors.leftCols(scored_shapes);
  // Their shapes are the whole waveforms that go with those weights, and the other shapes explain the rest.
  const MatrixXd spread = whitener_of(scoring.transpose() * moment * scoring);
  const MatrixXd scored = moment * scoring * spread.transpose() * spread;
  const MatrixXd remainder = MatrixXd::Identity(window.length, window.length) - scored * scoring.transpose();
  const MatrixXd others = eigenpairs_of(remainder * moment * remainder.transpose())
                              .vectors.leftCols(basis_shapes - scored_shapes);

  TimeBasis basis{window, TimeBasis::Columns(window.length, basis_shapes),
                  TimeBasis::Columns(window.length, basis_shapes)};
  basis.shapes << scored.cast<float>(), others.cast<float>();
  basis.filters << scoring.cast<float>(), (remainder.transpose() * others).cast<float>();
  for (Index shape = 0; shape < basis_shapes; ++shape) {
    if (basis.shapes(window.peak, shape) > 0) continue;
    basis.shapes.col(shape) *= -1;
    basis.filters.col(shape) *= -1;
  }
  return basis;
}

}  // namespace dsp::sorting
