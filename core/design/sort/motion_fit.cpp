#include "core/design/sort/motion_fit.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "core/base/quantiles.h"
#include "core/design/sort/dredge.h"
#include "core/design/sort/peak_raster.h"

namespace dsp {
namespace {

using PeakBins = std::vector<PeakBin>;

constexpr double knot_spacing_um = 320, max_rigid_shift_um = 300, max_bend_um = 72;
constexpr std::size_t min_fitted_peaks = 200;

/// Displacements, as knots by bins. The knots move with the tissue.
struct DriftField {
  DepthKnots knots;
  Eigen::MatrixXd displacements;

  /// The bins, with each peak at the depth where it would be without the drift.
  [[nodiscard]] PeakBins registered(PeakBins bins, const Arena& arena) const {
    arena.for_each(bins.size(), [&](std::size_t bin) {
      const auto column = displacements.col(static_cast<Eigen::Index>(bin));
      const double mean = column.mean();
      for (LocatedPeak& peak : bins[bin].peaks) {
        double shift = mean;
        for (int round = 0; round < 2 && knots.count > 1; ++round) {
          const DepthKnots::Between at = knots.around(peak.y_um - shift);
          shift = column[at.below] + at.weight * (column[at.above] - column[at.below]);
        }
        peak.y_um -= static_cast<float>(shift);
      }
    });
    return bins;
  }
};

/// Where the cells are. It holds the logarithm of the density of registered peaks over its local mean, which
/// is the evidence that a peak at that place is registered rightly.
class CellMap {
 public:
  static constexpr PeakRaster::Steps steps{8, 2, 0.25};
  static constexpr Eigen::Index reach = 9;

  CellMap(const PeakBins& registered, const DepthKnots& knots, const Arena& arena)
      : raster_(knots.low_um - max_rigid_shift_um, knots.high_um + max_rigid_shift_um, steps, reach) {
    for (const PeakBin& bin : registered) {
      for (const LocatedPeak& peak : bin.peaks) raster_.add(peak);
    }
    arena.for_each(raster_.layers(), [&](std::size_t index) {
      auto layer = raster_.layer(static_cast<Eigen::Index>(index));
      if (layer.isZero(0)) return;
      // Some peaks are of no steady cell, and a place that few peaks have visited says little.
      const Eigen::ArrayXf mean = gaussian_blur(layer, 24 / steps.y_um) + 0.5F;
      layer = (0.1F + 0.9F * (gaussian_blur(layer, 2.5F / steps.y_um) + 0.5F) / mean).log();
    });
  }

  /// The evidence for each further shift of a bin's peaks, as shifts by knots.
  [[nodiscard]] Eigen::ArrayXXf evidence(const PeakBin& registered, const DepthKnots& knots) const {
    Eigen::ArrayXXf curves = Eigen::ArrayXXf::Zero(2 * reach + 1, knots.count);
    for (const LocatedPeak& peak : registered.peaks) {
      const DepthKnots::Between at = knots.around(peak.y_um);
      raster_.read(peak, static_cast<float>(1 - at.weight), curves.col(at.below));
      if (at.weight > 0) raster_.read(peak, static_cast<float>(at.weight), curves.col(at.above));
    }
    return curves;
  }

 private:
  PeakRaster raster_;
};

/// The matrix of the sum of squares of a vector's first or second differences.
Eigen::MatrixXd difference_penalty(Eigen::Index size, int order) {
  Eigen::MatrixXd differences = Eigen::MatrixXd::Identity(size, size);
  for (int round = 0; round < order; ++round) {
    const Eigen::Index rows = differences.rows() - 1;
    if (rows == 0) return Eigen::MatrixXd::Zero(size, size);
    differences = (differences.bottomRows(rows) - differences.topRows(rows)).eval();
  }
  return differences.transpose() * differences;
}

/// The most probable displacements, given measurements and their inverse variances. The steps from bin to bin
/// have heavy tails, so a jump stays sharp, and are much alike at neighbouring knots. `guess` tells where the
/// jumps are. The equations are block-tridiagonal.
Eigen::MatrixXd smooth_drift(const Eigen::MatrixXd& measured, const Eigen::MatrixXd& precisions,
                             const PeakBins& bins, const Eigen::MatrixXd& guess) {
  // The usual step in a second, the usual difference between two knots' steps, and the usual first and
  // second differences of the displacement from knot to knot.
  constexpr double step_um = 1, step_difference_um = 0.25, slope_um = 40, bend_um = 10;
  const Eigen::Index knots = measured.rows(), count = measured.cols();
  const Eigen::MatrixXd slopes = difference_penalty(knots, 1),
                        in_time = Eigen::MatrixXd::Identity(knots, knots) /
                                      (step_um * step_um * static_cast<double>(knots)) +
                                  slopes / (step_difference_um * step_difference_um),
                        in_depth = slopes / (slope_um * slope_um) +
                                   difference_penalty(knots, 2) / (bend_um * bend_um);
  // Element n ties bin n to the one before it.
  Eigen::VectorXd ties = Eigen::VectorXd::Zero(count + 1);
  for (Eigen::Index bin = 1; bin < count; ++bin) {
    const double steps = (guess.col(bin) - guess.col(bin - 1)).mean() / step_um;
    ties[bin] = 1 / (bins[bin].time_s - bins[bin - 1].time_s + steps * steps);
  }

  Eigen::MatrixXd result(knots, count);
  std::vector<Eigen::MatrixXd> gains(count);
  for (Eigen::Index bin = 0; bin < count; ++bin) {
    const Eigen::VectorXd weights = precisions.col(bin).array() + 1e-9;
    Eigen::MatrixXd block = in_depth + (ties[bin] + ties[bin + 1]) * in_time;
    block.diagonal() += weights;
    Eigen::VectorXd sums = weights.cwiseProduct(measured.col(bin));
    if (bin > 0) {
      block -= ties[bin] * in_time * gains[bin - 1];
      sums += ties[bin] * in_time * result.col(bin - 1);
    }
    const Eigen::LLT<Eigen::MatrixXd> factors(block);
    gains[bin] = factors.solve(ties[bin + 1] * in_time);
    result.col(bin) = factors.solve(sums);
  }
  for (Eigen::Index bin = count - 1; bin-- > 0;) result.col(bin) += gains[bin] * result.col(bin + 1);
  return result;
}

void refine_drift(DriftField& field, const PeakBins& bins, const Arena& arena) {
  // The peaks of one cell share their errors, so each counts for less than an independent one.
  constexpr double independence = 0.25;
  constexpr float likely_shift = 6 / CellMap::steps.y_um, reach = CellMap::reach;
  const Eigen::ArrayXf prior = Eigen::ArrayXf::LinSpaced(2 * CellMap::reach + 1, -reach, reach).square() /
                               (2 * likely_shift * likely_shift);
  const PeakBins registered = field.registered(bins, arena);
  const CellMap map(registered, field.knots, arena);
  Eigen::MatrixXd measured = field.displacements, precisions(measured.rows(), measured.cols());
  arena.for_each(bins.size(), [&](std::size_t index) {
    const auto bin = static_cast<Eigen::Index>(index);
    const Eigen::ArrayXXf curves = map.evidence(registered[index], field.knots);
    for (Eigen::Index knot = 0; knot < curves.cols(); ++knot) {
      const CurveTop top(curves.col(knot) - prior);
      measured(knot, bin) -= top.shift * CellMap::steps.y_um;
      precisions(knot, bin) = independence *
                              std::max(0.0, top.curvature - 1 / (likely_shift * likely_shift)) /
                              (CellMap::steps.y_um * CellMap::steps.y_um);
    }
  });
  for (int round = 0; round < 2; ++round)
    field.displacements = smooth_drift(measured, precisions, bins, field.displacements);
}

/// For each bin, the evidence of the held-out peaks for the field.
Eigen::ArrayXd held_out_evidence(const DriftField& field, const PeakBins& fitted, const PeakBins& held_out,
                                 const Arena& arena) {
  const CellMap map(field.registered(fitted, arena), field.knots, arena);
  const PeakBins registered = field.registered(held_out, arena);
  Eigen::ArrayXd evidence(std::ssize(registered));
  arena.for_each(registered.size(), [&](std::size_t bin) {
    evidence[static_cast<Eigen::Index>(bin)] =
        map.evidence(registered[bin], {field.knots.low_um, field.knots.high_um})(CellMap::reach, 0);
  });
  return evidence;
}

/// Whether the sum of the gains is above 0 by three standard errors. These come from successive differences,
/// so that a large gain in a short stretch does not count as noise.
bool is_clear_gain(const Eigen::ArrayXd& gains) {
  const Eigen::Index steps = gains.size() - 1;
  return gains.sum() > 3 * std::sqrt((gains.tail(steps) - gains.head(steps)).square().sum() / 2);
}

/// Whether a field differs from a rigid one by more than the bias of the peaks' positions can make up.
bool differs_from(const DriftField& field, const DriftField& rigid) {
  constexpr double bias_um = 1;
  const Eigen::MatrixXd difference = field.displacements.rowwise() - rigid.displacements.row(0);
  return (difference.colwise() - difference.rowwise().mean()).cwiseAbs().maxCoeff() > bias_um;
}

/// Gives each knot the depth where its tissue mostly is.
Motion centred_motion(DriftField field, const PeakBins& bins) {
  Motion motion;
  for (Eigen::Index knot = 0; knot < field.knots.count; ++knot) {
    const double median = median_of(Eigen::VectorXd(field.displacements.row(knot)));
    field.displacements.row(knot).array() -= median;
    motion.depths_um.push_back(
        std::max(field.knots.depth_um(knot) + median, knot > 0 ? motion.depths_um.back() + 1 : -HUGE_VAL));
  }
  const auto add_row = [&](double time_s, Eigen::Index bin) {
    motion.times_s.push_back(time_s);
    for (const double value : field.displacements.col(bin)) motion.displacements_um.push_back(value);
  };
  for (Eigen::Index bin = 0; bin < std::ssize(bins); ++bin) {
    // What happened during a pause must not be spread into the seconds around it.
    if (bin > 0 && bins[bin].time_s - bins[bin - 1].time_s > 2.5) {
      add_row(bins[bin - 1].time_s + 1, bin - 1);
      add_row(bins[bin].time_s - 1, bin);
    }
    add_row(bins[bin].time_s, bin);
  }
  return motion;
}

}  // namespace

Motion fit_motion(const std::vector<PeakBin>& bins, double low_um, double high_um, const Arena& arena) {
  PeakBins fitted, held_out;
  std::size_t peaks = 0;
  for (const PeakBin& bin : bins) {
    for (PeakBins* part : {&fitted, &held_out}) part->push_back({bin.time_s});
    for (const LocatedPeak& peak : bin.peaks)
      (++peaks % 4 == 0 ? held_out : fitted).back().peaks.push_back(peak);
  }
  if (peaks < min_fitted_peaks || bins.size() < 3) return {};

  std::vector<DriftField> fields{{{low_um, high_um}, Eigen::MatrixXd::Zero(1, std::ssize(bins))}};
  DriftField field = fields.front();
  field.displacements =
      register_pairs(fitted, field.knots, std::min(max_rigid_shift_um, field.knots.span_um() / 2), arena);
  field.displacements.array() -= median_of(Eigen::VectorXd(field.displacements.row(0)));
  for (int round = 0; round < 2; ++round) refine_drift(field, fitted, arena);
  fields.push_back(field);

  const DepthKnots knots{low_um, high_um, std::lround(field.knots.span_um() / knot_spacing_um) + 1};
  if (knots.count > 1) {
    field = {knots, field.displacements.replicate(knots.count, 1) +
                        register_pairs(field.registered(fitted, arena), knots, max_bend_um, arena)};
    for (int round = 0; round < 3; ++round) refine_drift(field, fitted, arena);
    fields.push_back(field);
  }

  std::size_t best = 0;
  Eigen::ArrayXd best_evidence;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Eigen::ArrayXd evidence = held_out_evidence(fields[index], fitted, held_out, arena);
    if (index > 0 && !(is_clear_gain(evidence - best_evidence) && differs_from(fields[index], fields[best])))
      continue;
    best = index;
    best_evidence = evidence;
  }
  if (best == 0) return {};
  refine_drift(fields[best], bins, arena);
  return centred_motion(fields[best], bins);
}

}  // namespace dsp
