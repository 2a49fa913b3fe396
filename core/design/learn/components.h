// The host's share of principal and independent component analysis, as scikit-learn does them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/design/learn/whitening.h"

namespace dsp {

/// A row of weights for each component.
using Rows = std::vector<std::vector<double>>;

struct PrincipalAxes {
  /// Of length 1, by falling variance. The largest weight of each is above 0.
  Rows axes;
  std::vector<double> variances;
};

/// `covariance` takes two indices below `size`. Throws if one is not finite.
PrincipalAxes principal_axes(std::size_t size, const CovarianceOf& covariance, std::size_t count);

/// What a round of FastICA needs to know of the samples, for sources y whose tanh is g.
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

/// Rotates rows that whiten the signal until their outputs are independent: parallel FastICA with the logcosh
/// contrast. `measure` applies the rows that it is given. The largest weight of each result is above 0.
Unmixing fast_ica(const Rows& whitening, std::uint32_t seed, int max_rounds, double tolerance,
                  const std::function<Contrast(const Rows&)>& measure);

}  // namespace dsp
