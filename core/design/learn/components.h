// Principal and independent component analysis, as scikit-learn's PCA and FastICA. This is the linear algebra
// on the host; the caller computes the statistics of the samples on the device.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/design/learn/whitening.h"

namespace dsp {

/// A row of weights for each component.
using Rows = std::vector<std::vector<double>>;

struct PrincipalAxes {
  /// Unit vectors, in order of decreasing variance. Each has the sign that makes its largest weight positive.
  Rows axes;
  std::vector<double> variances;
};

/// The `count` leading eigenvectors of a `size` by `size` covariance matrix. Throws if an entry is not
/// finite.
PrincipalAxes principal_axes(std::size_t size, const CovarianceOf& covariance, std::size_t count);

/// The sample statistics that one round of FastICA needs, for the current sources y and g = tanh(y).
struct Contrast {
  /// The mean of g_i * y_j.
  Rows products;
  /// The mean of 1 - g_i^2.
  std::vector<double> slopes;
};

struct Unmixing {
  Rows rows;
  bool has_converged = false;
};

/// Parallel FastICA with the logcosh contrast: rotates the rows of `whitening` until their outputs are
/// independent. `measure` applies the given rows to the signal, and returns the statistics. Each resulting
/// row has the sign that makes its largest weight positive.
Unmixing fast_ica(const Rows& whitening, std::uint32_t seed, int max_rounds, double tolerance,
                  const std::function<Contrast(const Rows&)>& measure);

}  // namespace dsp
