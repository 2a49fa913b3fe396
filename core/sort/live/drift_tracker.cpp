#include "core/sort/live/drift_tracker.h"

#include <cmath>

#include "core/sort/model/decompose.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

constexpr double depth_knot_spacing_um = 700;
/// The standard deviations of a second's drift: of the whole shank, and of one depth against the others.
constexpr double rigid_wander_um = 1, nonrigid_wander_um = 0.3;
/// However many spikes a unit has, its template is no better than this.
constexpr double template_error_um = 1.5;

Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& positive) {
  const Eigen::MatrixXd whitener = whitener_of(positive);
  return whitener.transpose() * whitener;
}

}  // namespace

std::optional<DriftReading> read_drift(const Scene& scene, const Unit& unit,
                                       std::span<const Snippet> spikes) {
  if (spikes.empty()) return {};
  const float drift_um = spikes[0].drift_um;
  const Scorer known(scene.noise, unit.at(drift_um));
  Waveform slope(known.plain.range), sum(spikes[0].waveform.range);
  slope.add(unit.at(drift_um + knot_step_um / 2), 1 / knot_step_um);
  slope.add(unit.at(drift_um - knot_step_um / 2), -1 / knot_step_um);
  // What a change of scale can do says nothing about the drift.
  slope.add(known.plain, -scored_dot(slope, known.weighted) / known.energy);
  const Scorer change(scene.noise, std::move(slope));
  float squares = 0;
  for (const Snippet& spike : spikes) {
    sum.add(spike.waveform, spike.scale);
    squares += spike.scale * spike.scale;
  }
  sum.add(known.plain, -squares);
  const double information = squares * change.energy;
  if (!(information > 1e-6)) return {};
  return DriftReading{unit.y_um, drift_um + scored_dot(sum, change.weighted) / information,
                      1 / information + template_error_um * template_error_um};
}

DriftTracker::DriftTracker(const Sites& sites, std::uint32_t shank, double drift_um)
    : knots_{sites.y_um[sites.shanks[shank].first], sites.y_um[sites.shanks[shank].end - 1]} {
  knots_.count = 1 + static_cast<std::ptrdiff_t>(knots_.span_um() / depth_knot_spacing_um);
  state_.setConstant(knots_.count, drift_um);
  wandering_ =
      Eigen::MatrixXd::NullaryExpr(knots_.count, knots_.count, [](Eigen::Index row, Eigen::Index column) {
        return std::pow(rigid_wander_um, 2) +
               std::pow(nonrigid_wander_um, 2) * std::exp(-std::abs(static_cast<double>(row - column)) / 2);
      });
  covariance_ = wandering_;
  for (std::ptrdiff_t knot = 0; knot < knots_.count; ++knot)
    history_.depths_um.push_back(knots_.depth_um(knot));
}

void DriftTracker::update(double time_s, std::span<const DriftReading> readings) {
  // Without a limit, one reading after a long silence could move the state anywhere.
  constexpr double max_uncertainty_um = 4;
  if (!history_.times_s.empty()) covariance_ += (time_s - history_.times_s.back()) * wandering_;
  covariance_ *= std::min(1.0, std::pow(max_uncertainty_um, 2) / covariance_.diagonal().maxCoeff());
  const Eigen::MatrixXd prior = inverse_of(covariance_);
  const Eigen::VectorXd before = state_;
  for (int round = 0; round < 4; ++round) {
    Eigen::MatrixXd information = prior;
    Eigen::VectorXd evidence = prior * before;
    for (const DriftReading& reading : readings) {
      const auto [below, above, part] = knots_.around(reading.depth_um);
      Eigen::VectorXd row = Eigen::VectorXd::Zero(knots_.count);
      row[below] += 1 - part;
      row[above] += part;
      const double weight = 1 / (reading.variance + std::pow(reading.drift_um - row.dot(state_), 2) / 4);
      information += weight * row * row.transpose();
      evidence += weight * reading.drift_um * row;
    }
    covariance_ = inverse_of(information);
    state_ = covariance_ * evidence;
  }
  history_.times_s.push_back(time_s);
  history_.displacements_um.insert(history_.displacements_um.end(), state_.begin(), state_.end());
}

Motion DriftTracker::present() const { return {{0}, history_.depths_um, {state_.begin(), state_.end()}}; }

}  // namespace dsp::sorting
