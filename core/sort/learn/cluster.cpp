// A unit is fitted in two steps. The mean of all its spikes, each moved to one drift, gives a coarse template
// that can be moved to any drift. What that leaves is then fitted on each site as a smooth function of the
// drift, by a Gaussian process. So a large unit gets its true shape at each drift, while a weak one, or a
// drift without spikes, falls back on the coarse template.
#include "core/sort/learn/cluster.h"

#include <cmath>
#include <numeric>

#include "core/base/quantiles.h"
#include "core/sort/model/decompose.h"
#include "core/sort/model/outline.h"

namespace dsp::sorting {
namespace {

using Eigen::Index;

/// The coarse template errs by about this share of a site's signal, and the error changes over about this
/// drift.
constexpr float coarse_error = 0.25F, error_length_um = 10;
constexpr float max_template_reach_um = 300, min_seen_spikes = 10;

/// The sums of least squares, in which a spike counts for the two knots around its drift.
struct KnotSums {
  KnotSums(int first_knot, Index knots, std::span<const Snippet> snippets, std::span<const float> weights);

  std::vector<Waveform> waveforms;
  Eigen::MatrixXd gram;
};

KnotSums::KnotSums(int first_knot, Index knots, std::span<const Snippet> snippets,
                   std::span<const float> weights)
    : gram(Eigen::MatrixXd::Zero(knots, knots)) {
  const auto place_of = [&](const Snippet& snippet) {
    const float place = std::clamp(snippet.drift_um / knot_step_um - static_cast<float>(first_knot), 0.0F,
                                   static_cast<float>(knots - 1));
    return std::pair(static_cast<Index>(place), place - std::floor(place));
  };
  std::vector<SiteRange> ranges(knots);
  for (const Snippet& snippet : snippets) {
    const auto [knot, part] = place_of(snippet);
    for (Index near = knot; near <= knot + (part > 0 ? 1 : 0); ++near)
      ranges[near] = ranges[near] | snippet.waveform.range;
  }
  for (const SiteRange range : ranges) waveforms.emplace_back(range);
  for (std::size_t index = 0; index < snippets.size(); ++index) {
    const auto [knot, part] = place_of(snippets[index]);
    const float weight = weights[index];
    waveforms[knot].add(snippets[index].waveform, weight * (1 - part));
    gram(knot, knot) += weight * (1 - part) * (1 - part);
    if (part == 0) continue;
    waveforms[knot + 1].add(snippets[index].waveform, weight * part);
    gram(knot + 1, knot + 1) += weight * part * part;
    gram(knot + 1, knot) = gram(knot, knot + 1) += weight * part * (1 - part);
  }
}

Waveform moved_mean(const Scene& scene, const Unit& unit, const KnotSums& sums) {
  const std::vector<float>& depths = scene.sites.y_um;
  SiteRange range;
  for (std::size_t knot = 0; knot < sums.waveforms.size(); ++knot) {
    const SiteRange own = sums.waveforms[knot].range;
    const float shift_um = unit.usual_drift_um - unit.drift_of_knot(knot);
    if (!own.empty())
      range = range |
              scene.sites.between(unit.shank, depths[own.first] + shift_um, depths[own.end - 1] + shift_um);
  }
  Waveform mean(range);
  std::vector<float> totals(range.size(), 1e-30F);
  for (std::size_t knot = 0; knot < sums.waveforms.size(); ++knot) {
    const SiteRange own = sums.waveforms[knot].range;
    if (own.empty()) continue;
    const float shift_um = unit.usual_drift_um - unit.drift_of_knot(knot);
    const auto count = static_cast<float>(sums.gram.row(static_cast<Index>(knot)).sum());
    const Waveform moved = scene.kriging.moved(sums.waveforms[knot], shift_um, range);
    for (std::uint32_t site = range.first; site < range.end; ++site) {
      // What lay beyond the sites was not measured.
      const float beyond_um = std::max(
          {depths[own.first] + shift_um - depths[site], depths[site] - shift_um - depths[own.end - 1], 0.0F});
      const float weight = 1 / (1 + beyond_um * beyond_um / 16);
      mean[site] += weight * moved[site];
      totals[site - range.first] += weight * count;
    }
  }
  for (std::uint32_t site = range.first; site < range.end; ++site) mean[site] /= totals[site - range.first];
  return mean;
}

/// Sets the unit's position, and the depths within which its mean of `count` spikes stands out.
void locate(const Scene& scene, const Waveform& mean, float count, Unit& unit) {
  const Sites& sites = scene.sites;
  const SiteRange range = mean.range;
  Eigen::ArrayXf energies(range.size());
  for (std::uint32_t site = range.first; site < range.end; ++site)
    energies[site - range.first] =
        mean[site].head<scored_shapes>().squaredNorm() / scene.noise.variance(site);
  Index top = 0;
  const Eigen::ArrayXf masses = (energies - 0.25F * energies.maxCoeff(&top)).max(0) + 1e-30F;
  const auto centre = [&](const std::vector<float>& places) {
    return (masses * Eigen::Map<const Eigen::ArrayXf>(&places[range.first], range.size())).sum() /
           masses.sum();
  };
  unit.x_um = centre(sites.x_um);
  unit.y_um = centre(sites.y_um) - unit.usual_drift_um;

  const float threshold = std::min(0.3F, 0.005F * energies.sum()) + 2.5F * scored_shapes / count;
  const float peak_um = sites.y_um[range.first + top];
  const auto last_towards = [&](Index step) {
    Index last = top;
    for (Index index = top + step; index >= 0 && index < energies.size(); index += step) {
      const float depth_um = sites.y_um[range.first + index];
      if (std::abs(depth_um - peak_um) > max_template_reach_um ||
          (std::abs(index - last) > 2 && std::abs(depth_um - sites.y_um[range.first + last]) > 45))
        break;
      if (energies[index] > threshold) last = index;
    }
    // What lies beyond the shank's end has not been seen, but may drift onto it.
    constexpr float spare_um = 10, unseen_um = 100;
    const SiteRange shank = sites.shanks[unit.shank];
    const float last_um = sites.y_um[range.first + last],
                end_um = sites.y_um[step < 0 ? shank.first : shank.end - 1];
    return last_um - unit.usual_drift_um +
           static_cast<float>(step) * (last_um == end_um ? unseen_um : spare_um);
  };
  unit.low_um = last_towards(-1);
  unit.high_um = last_towards(1);
}

/// The second step. It returns the energy that noise adds at each knot.
Eigen::VectorXf refine(const Scene& scene, const KnotSums& sums, const Waveform& mean, Unit& unit) {
  // Far from all spikes there is nothing to add.
  constexpr Index spare_knots = 4;
  const Index knots = sums.gram.rows();
  Index first = 0, end = knots;
  while (first + spare_knots < knots && sums.gram.diagonal().segment(first, spare_knots + 1).sum() == 0)
    ++first;
  while (end > spare_knots && sums.gram.diagonal().segment(end - spare_knots - 1, spare_knots + 1).sum() == 0)
    --end;
  const Index span = end - first;
  SiteRange all;
  for (Index knot = first; knot < end; ++knot) all = all | unit.knots[knot].range;

  // Columns of sites times shapes.
  const Index size = Index{all.size()} * basis_shapes;
  Eigen::MatrixXf coarse(size, span), left = Eigen::MatrixXf::Zero(size, span);
  for (Index knot = first; knot < end; ++knot) {
    const Waveform moved = scene.kriging.moved(mean, unit.drift_of_knot(knot) - unit.usual_drift_um, all);
    coarse.col(knot - first) = Eigen::Map<const Eigen::VectorXf>(moved.shapes[0].data(), size);
  }
  const Eigen::MatrixXd gram = sums.gram.block(first, first, span, span);
  const Eigen::MatrixXf expected = coarse * gram.cast<float>();
  for (Index knot = first; knot < end; ++knot) {
    const SiteRange measured = sums.waveforms[knot].range & all;
    for (std::uint32_t site = measured.first; site < measured.end; ++site) {
      const Index row = Index{site - all.first} * basis_shapes;
      left.col(knot - first).segment<basis_shapes>(row) =
          sums.waveforms[knot][site] - expected.col(knot - first).segment<basis_shapes>(row);
    }
  }

  // In these functions of the drift, both the prior and the sums are diagonal.
  const Eigen::MatrixXd root =
      cholesky_of(Eigen::MatrixXd::NullaryExpr(span, span, [](Index row, Index column) {
        const double distance = static_cast<double>(std::abs(row - column)) * knot_step_um / error_length_um;
        return (1 + distance) * std::exp(-distance);
      }));
  const Eigenpairs pairs = eigenpairs_of(root.transpose() * gram * root);
  const Eigen::MatrixXf functions = (root * pairs.vectors).cast<float>();
  const Eigen::ArrayXf evidence = pairs.values.cast<float>().cwiseMax(0);

  Shape shares = Shape::Constant(1e-30F);
  for (const Shape& shape : mean.shapes) shares += shape.cwiseAbs2();
  shares = (shares / shares.sum()).array() + 0.01F;
  Eigen::MatrixXf weights = left * functions;
  Eigen::ArrayXf noise = Eigen::ArrayXf::Zero(span);
  for (std::uint32_t site = all.first; site < all.end; ++site) {
    const Index row = Index{site - all.first} * basis_shapes;
    const float energy =
        coarse.middleRows<basis_shapes>(row).colwise().squaredNorm().maxCoeff() / scene.noise.variance(site);
    const Eigen::Array<float, basis_shapes, 1> priors = coarse_error * coarse_error * energy * shares.array();
    for (Index function = 0; function < span; ++function) {
      const Eigen::Array<float, basis_shapes, 1> gains = priors / (priors * evidence[function] + 1);
      weights.col(function).segment<basis_shapes>(row).array() *= gains;
      noise[function] += evidence[function] * gains.head<scored_shapes>().square().sum();
    }
  }
  const Eigen::MatrixXf corrections = weights * functions.transpose();
  for (Index knot = first; knot < end; ++knot)
    unit.knots[knot].add({all, reinterpret_cast<const Shape*>(corrections.col(knot - first).data())}, 1);
  Eigen::VectorXf errors = Eigen::VectorXf::Zero(knots);
  errors.segment(first, span) = functions.cwiseAbs2() * noise.matrix();
  return errors;
}

void fit_cluster(const Scene& scene, std::span<const float> weights, Cluster& cluster) {
  Unit& unit = cluster.unit;
  const auto [first_knot, end_knot] = scene.knots_of(unit.shank);
  const Index knots = end_knot - (unit.first_knot = first_knot);
  const KnotSums sums(first_knot, knots, cluster.snippets, weights);
  const Eigen::VectorXf counts = sums.gram.rowwise().sum().cast<float>();
  cluster.counts.assign(counts.begin(), counts.end());
  Index middle = 0;
  while (counts.head(middle + 1).sum() < counts.sum() / 2) ++middle;
  unit.usual_drift_um = unit.drift_of_knot(middle);
  Index lowest = 0, highest = knots - 1;
  while (lowest < middle && counts[lowest] < min_seen_spikes) ++lowest;
  while (highest > middle && counts[highest] < min_seen_spikes) --highest;
  unit.seen_knots = {first_knot + lowest, first_knot + highest};

  const Waveform mean = moved_mean(scene, unit, sums);
  locate(scene, mean, counts.sum(), unit);
  unit.knots.clear();
  for (Index knot = 0; knot < knots; ++knot) {
    const float drift_um = unit.drift_of_knot(knot);
    unit.knots.push_back(scene.kriging.moved(
        mean, drift_um - unit.usual_drift_um,
        scene.sites.between(unit.shank, unit.low_um + drift_um, unit.high_um + drift_um)));
  }
  Eigen::VectorXf errors = knots > 1 ? refine(scene, sums, mean, unit) : Eigen::VectorXf::Zero(1);
  errors.array() += static_cast<float>(unit.knots[middle].range.size() * scored_shapes) / counts.sum();
  cluster.errors.assign(errors.begin(), errors.end());
}

/// Calls `visit(index, residual, template)` for each snippet.
void for_each_residual(std::span<const Snippet> snippets, const Unit& unit, const auto& visit) {
  Waveform known, residual;
  for (std::size_t index = 0; index < snippets.size(); ++index) {
    const Snippet& snippet = snippets[index];
    if (index == 0 || snippet.drift_um != snippets[index - 1].drift_um) known = unit.at(snippet.drift_um);
    residual.range = snippet.waveform.range;
    residual.shapes.assign(snippet.waveform.shapes, snippet.waveform.shapes + residual.range.size());
    residual.add(known, -1);
    visit(index, residual, known);
  }
}

}  // namespace

Cluster::Cluster(const Scene& scene, std::uint32_t shank, std::vector<Snippet> members, double sample_s)
    : snippets(std::move(members)) {
  unit.shank = shank;
  for (const Snippet& snippet : snippets) unit.rate_hz += static_cast<float>(snippet.weight / sample_s);
  std::vector<float> weights(snippets.size(), 1);
  fit_cluster(scene, weights, *this);

  // Spikes that fit badly, mostly because others overlap them, then count less.
  std::vector<float> misfits(snippets.size());
  for_each_residual(snippets, unit, [&](std::size_t index, const Waveform& residual, const Waveform& known) {
    sizes.push_back(1 + scored_dot(residual, known) / (scored_dot(known, known) + 1e-30F));
    misfits[index] = scored_dot(residual, residual) / static_cast<float>(residual.range.size());
  });
  const float limit = 2 * upper_median(std::vector(misfits));
  for (std::size_t index = 0; index < weights.size(); ++index)
    weights[index] = misfits[index] > limit ? limit / misfits[index] : 1;
  if (std::reduce(weights.begin(), weights.end()) < 0.995F * static_cast<float>(weights.size()))
    fit_cluster(scene, weights, *this);
}

std::vector<const Unit*> units_of(const std::vector<Cluster>& clusters) {
  std::vector<const Unit*> units;
  for (const Cluster& cluster : clusters) units.push_back(&cluster.unit);
  return units;
}

void delay_snippets(const TimeBasis& basis, double frames, std::span<Snippet> snippets) {
  const TimeBasis::Square delay = basis.delay(frames);
  for (Snippet& snippet : snippets) {
    const auto moved = std::make_shared<Waveform>(snippet.waveform.range, snippet.waveform);
    for (Shape& shape : moved->shapes) shape = delay * shape;
    snippet.waveform = *moved;
    snippet.owner = moved;
  }
}

void centre_in_time(const Scene& scene, Cluster& cluster, double sample_s) {
  const int offset = Outline(scene, cluster.unit).peak_frame - scene.basis.window.peak;
  if (std::abs(offset) <= scene.rate.frames(0.15e-3)) return;
  delay_snippets(scene.basis, -offset, cluster.snippets);
  Cluster centred(scene, cluster.unit.shank, std::move(cluster.snippets), sample_s);
  centred.record = cluster.record;
  centred.is_fixed = cluster.is_fixed;
  cluster = std::move(centred);
}

Eigen::MatrixXf features_of(const Scene& scene, std::span<const Snippet> snippets, float drift_um,
                            SiteRange sites, const Unit* unit) {
  Eigen::MatrixXf features(sites.size() * scored_shapes, snippets.size());
  const auto add = [&](std::size_t index, WaveformView waveform) {
    scene.noise.whiten(scene.kriging.moved(waveform, drift_um - snippets[index].drift_um, sites), sites,
                       features.col(static_cast<Index>(index)).data());
  };
  if (unit) {
    for_each_residual(snippets, *unit,
                      [&](std::size_t index, const Waveform& residual, const Waveform& /*known*/) {
                        add(index, residual);
                      });
  } else {
    for (std::size_t index = 0; index < snippets.size(); ++index) add(index, snippets[index].waveform);
  }
  return features;
}

}  // namespace dsp::sorting
