#include "core/design/sort/dredge.h"

#include <Eigen/IterativeLinearSolvers>
#include <cmath>
#include <span>

#include "core/design/sort/peak_raster.h"

namespace dsp {
namespace {

constexpr PeakRaster::Steps pairing_steps{16, 4, 0.5};
constexpr std::size_t peaks_per_window = 80, max_joined_bins = 12, max_pairing_distance = 2048;

using JoinedBins = std::span<const PeakBin>;

std::vector<JoinedBins> join_sparse_bins(const std::vector<PeakBin>& bins, std::size_t enough_peaks) {
  std::vector<JoinedBins> groups;
  for (std::size_t first = 0, end = 0; first < bins.size(); first = end) {
    const auto goes_on = [&] {
      // The tissue may have moved during a pause.
      return end == first || (end - first < max_joined_bins && bins[end].time_s - bins[end - 1].time_s < 1.5);
    };
    for (std::size_t peaks = 0; peaks < enough_peaks && end < bins.size() && goes_on(); ++end)
      peaks += bins[end].peaks.size();
    groups.emplace_back(&bins[first], end - first);
  }
  return groups;
}

/// Says that the displacement at `earlier` exceeds that at `later` by `shift_um`.
struct PairShift {
  int earlier, later;
  float shift_um, weight;
};

/// For each knot, the shifts between one group and those later groups that it is paired with.
std::vector<std::vector<PairShift>> shifts_from(const std::vector<JoinedBins>& groups, std::size_t earlier,
                                                const DepthKnots& knots, double reach_um) {
  const Eigen::Index reach = std::lround(reach_um / pairing_steps.y_um);
  PeakRaster raster(knots.low_um - reach_um, knots.high_um + reach_um, pairing_steps, reach);
  for (const PeakBin& bin : groups[earlier]) {
    for (const LocatedPeak& peak : bin.peaks) raster.add(peak);
  }
  // The root keeps a few fast cells from deciding alone.
  for (Eigen::Index layer = 0; layer < raster.layers(); ++layer)
    raster.layer(layer) = (gaussian_blur(raster.layer(layer), 1) + 0.25F).sqrt() - 0.5F;

  std::vector<std::vector<PairShift>> shifts(knots.count);
  Eigen::ArrayXXf curves(2 * reach + 1, knots.count);
  for (std::size_t distance = 1; distance <= max_pairing_distance && earlier + distance < groups.size();
       distance += std::max<std::size_t>(1, distance * 2 / 5)) {
    curves.setZero();
    for (const PeakBin& bin : groups[earlier + distance]) {
      for (const LocatedPeak& peak : bin.peaks) {
        const DepthKnots::Between between = knots.around(peak.y_um);
        // A larger spike is located better.
        raster.read(peak, std::clamp(peak.log_size, 0.5F, 2.0F),
                    curves.col(between.weight < 0.5 ? between.below : between.above));
      }
    }
    for (Eigen::Index knot = 0; knot < knots.count; ++knot) {
      Eigen::ArrayXf curve = curves.col(knot);
      if (knot > 0) curve += 0.5F * curves.col(knot - 1);
      if (knot + 1 < knots.count) curve += 0.5F * curves.col(knot + 1);
      // What is left of chance matches is broad, and highest where the two overlap most.
      constexpr float broad = 24 / pairing_steps.y_um;
      const Eigen::ArrayXf narrow =
          curve - gaussian_blur(curve, broad) / gaussian_blur(Eigen::ArrayXf::Ones(curve.size()), broad);
      const CurveTop top(narrow);
      if (top.curvature <= 0) continue;
      shifts[knot].push_back({static_cast<int>(earlier), static_cast<int>(earlier + distance),
                              static_cast<float>(top.shift * pairing_steps.y_um),
                              narrow[top.index] * narrow[top.index] / (curve[top.index] + 1)});
    }
  }
  return shifts;
}

/// Iteratively reweighted least squares: first for the absolute error, which has one minimum, and then for
/// Cauchy's loss, which ignores false matches.
Eigen::VectorXd agreed_displacements(const std::vector<PairShift>& shifts, int count) {
  constexpr double tolerance_um = 4;
  constexpr int absolute_rounds = 6, all_rounds = 9;
  Eigen::VectorXd displacements = Eigen::VectorXd::Zero(count);
  double mean_weight = 0;
  for (const PairShift& pair : shifts) mean_weight += pair.weight / static_cast<double>(shifts.size());
  if (mean_weight <= 0) return displacements;

  std::vector<Eigen::Triplet<double>> entries;
  Eigen::SparseMatrix<double> normal(count, count);
  for (int round = 0; round < all_rounds; ++round) {
    entries.clear();
    Eigen::VectorXd sums = Eigen::VectorXd::Zero(count), diagonal = Eigen::VectorXd::Constant(count, 1e-7);
    const auto add = [&](int earlier, int later, double shift_um, double weight) {
      entries.emplace_back(later, earlier, -weight);
      diagonal[earlier] += weight;
      diagonal[later] += weight;
      sums[earlier] += weight * shift_um;
      sums[later] -= weight * shift_um;
    };
    for (const PairShift& pair : shifts) {
      const double error =
          (displacements[pair.earlier] - displacements[pair.later] - pair.shift_um) / tolerance_um;
      const double trust = round == 0 ? 1 : 1 / (1 + error * error);
      add(pair.earlier, pair.later, pair.shift_um,
          pair.weight / mean_weight * (round < absolute_rounds ? std::sqrt(trust) : trust));
    }
    // A time without matches follows its neighbours.
    for (int time = 1; time < count; ++time) add(time - 1, time, 0, 0.05);
    for (int time = 0; time < count; ++time) entries.emplace_back(time, time, diagonal[time]);
    normal.setFromTriplets(entries.begin(), entries.end());
    Eigen::ConjugateGradient<Eigen::SparseMatrix<double>> solver(normal);
    displacements = solver.setTolerance(1e-4).solveWithGuess(sums, displacements).eval();
  }
  return displacements;
}

}  // namespace

Eigen::MatrixXd register_pairs(const std::vector<PeakBin>& bins, const DepthKnots& knots, double reach_um,
                               const Arena& arena) {
  const std::vector<JoinedBins> groups = join_sparse_bins(bins, peaks_per_window * (knots.count + 1) / 2);
  std::vector<std::vector<std::vector<PairShift>>> shifts(groups.size());
  arena.for_each(groups.size(),
                 [&](std::size_t group) { shifts[group] = shifts_from(groups, group, knots, reach_um); });

  Eigen::MatrixXd displacements(knots.count, std::ssize(bins));
  arena.for_each(knots.count, [&](std::size_t knot) {
    std::vector<PairShift> all;
    for (const auto& of_group : shifts) all.insert(all.end(), of_group[knot].begin(), of_group[knot].end());
    const Eigen::VectorXd agreed = agreed_displacements(all, static_cast<int>(groups.size()));
    auto row = displacements.row(static_cast<Eigen::Index>(knot));
    for (Eigen::Index index = 0; const JoinedBins& group : groups)
      row.segment(group.data() - bins.data(), std::ssize(group)).setConstant(agreed[index++]);
    row.array() -= row.mean();
  });
  return displacements;
}

}  // namespace dsp
