#include "core/sort/learn/causal_units.h"

#include <complex>
#include <numbers>

#include "core/sort/learn/basis_learning.h"
#include "core/sort/model/decompose.h"
#include "core/sort/model/filtering.h"

namespace dsp::sorting {
namespace {

/// The Butterworth high-pass as a matrix on waveforms of `length` frames, which also advances them by
/// `earlier` frames. `corner` is in cycles per frame.
Eigen::MatrixXd highpass_matrix(Eigen::Index length, double corner, bool is_causal, int earlier) {
  constexpr int bins = 2048;
  const int order = is_causal ? Filtering::causal_order : Filtering::zero_phase_order;
  Eigen::VectorXd impulse = Eigen::VectorXd::Zero(2 * length);
  for (int bin = 0; bin < bins; ++bin) {
    const double angle = std::numbers::pi * (bin + 0.5) / bins;
    const std::complex<double> s(0, std::tan(angle / 2));
    std::complex<double> gain = 1;
    for (int pole = 0; pole < order; ++pole)
      gain *= s / (s - std::polar(std::tan(std::numbers::pi * corner),
                                  std::numbers::pi * (2 * pole + order + 1) / (2 * order)));
    if (!is_causal) gain = std::norm(gain);
    for (Eigen::Index lag = -length; lag < length; ++lag)
      impulse[lag + length] +=
          (gain * std::polar(1.0 / bins, angle * static_cast<double>(lag + earlier))).real();
  }
  return Eigen::MatrixXd::NullaryExpr(
      length, length, [&](Eigen::Index row, Eigen::Index column) { return impulse[row - column + length]; });
}

}  // namespace

void make_causal(const Scene& scene, const TimeBasis& causal, double highpass_hz, std::vector<Unit>& units) {
  const BasisWindow& window = scene.basis.window;
  const double corner = highpass_hz / scene.rate.hz();
  // These give the weights of an unfiltered spike in each basis.
  const Eigen::MatrixXd known = scene.basis.filters.cast<double>().transpose() *
                                highpass_matrix(window.length, corner, window.is_causal, 0),
                        wanted =
                            causal.filters.cast<double>().transpose() *
                            highpass_matrix(window.length, corner, true, window.peak - causal.window.peak);
  const Eigen::MatrixXd prior =
      smooth_shapes(window, scene.rate) + 1e-5 * Eigen::MatrixXd::Identity(window.length, window.length);
  const Eigen::MatrixXd whitener = whitener_of(known * prior * known.transpose() +
                                               1e-5 * Eigen::MatrixXd::Identity(basis_shapes, basis_shapes));
  const TimeBasis::Square estimate =
      (wanted * prior * known.transpose() * whitener.transpose() * whitener).cast<float>();
  for (Unit& unit : units) {
    for (Waveform& knot : unit.knots) {
      for (Shape& shape : knot.shapes) shape = estimate * shape;
    }
  }
}

}  // namespace dsp::sorting
