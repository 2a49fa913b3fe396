#include "core/design/filter/prototypes.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/filter/elliptic.h"

namespace dsp {
namespace {

using Complex = std::complex<double>;
constexpr Complex imaginary_unit{0, 1};
constexpr double quarter_turn = std::numbers::pi / 2;

/// The ripple factor of a gain that varies by `decibels`: sqrt(10^(decibels / 10) - 1).
double epsilon_of(std::string_view property, double decibels) {
  if (!(decibels > 0)) fail(ErrorCode::settings, "{}={} is not above 0 dB", property, decibels);
  return std::sqrt(std::expm1(decibels * std::numbers::ln10 / 10));
}

/// Builds a prototype from `pole_at(place)` and, if given, `zero_at(place)`, for `order` values of `place`
/// evenly spaced between -1 and 1. Place 0 gives the real pole of an odd order, whose zero lies at infinity.
Zpk from_places(int order, double gain_at_dc, auto pole_at, auto... zero_at) {
  Zpk filter;
  for (int step = 1 - order; step < order; step += 2) {
    const double place = static_cast<double>(step) / order;
    const Complex pole = pole_at(place);
    filter.poles.push_back(step == 0 ? pole.real() : pole);
    if (step != 0) (filter.zeros.push_back(zero_at(place)), ...);
  }
  filter.gain = gain_at_dc / response_at(filter, 0);
  return filter;
}

Zpk butterworth_lowpass(int order) {
  return from_places(order, 1, [](double place) { return -std::polar(1.0, quarter_turn * place); });
}

Complex chebyshev_pole(int order, double epsilon, double place) {
  return -std::sinh(Complex(std::asinh(1 / epsilon) / order, quarter_turn * place));
}

/// The DC gain of an equiripple pass band. With an even order, DC is at the bottom of the ripple.
double rippled_gain(int order, double epsilon) { return order % 2 == 1 ? 1 : 1 / std::hypot(1, epsilon); }

Zpk elliptic_lowpass(int order, double pass_epsilon, double stop_epsilon) {
  const Modulus discrimination(pass_epsilon / stop_epsilon), selectivity = discrimination.of_degree(order);
  const double shift = discrimination.inverse_sn_of_imaginary(1 / pass_epsilon) / order;
  return from_places(
      order, rippled_gain(order, pass_epsilon),
      [&](double place) { return imaginary_unit * selectivity.sn({place, shift}); },
      [&](double place) { return imaginary_unit / (selectivity.value() * selectivity.sn(place).real()); });
}

/// The poles are the roots s_i of the Bessel polynomial, which are too ill-conditioned to find from its
/// coefficients. Its differential equation gives a well-conditioned system instead, which Newton's method
/// solves: the sum over j != i of 1 / (s_i - s_j) equals 1 + order / s_i.
Zpk bessel_lowpass(int order) {
  // Scaling by this root of the constant term gives Butterworth's asymptotes: SciPy's norm="phase".
  const double scale =
      std::exp((std::lgamma(2 * order + 1) - std::lgamma(order + 1)) / order - std::numbers::ln2);
  Eigen::VectorXcd roots(order), misfit(order);
  for (int i = 0; i < order; ++i) {
    const double place = (2.0 * i + 1 - order) / order;
    roots[i] = scale * Complex(0.7 * place * place - 0.91, place * (0.9 + 0.2 * place * place));
  }
  Eigen::MatrixXcd slopes(order, order);
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < order; ++i) {
      misfit[i] = -1.0 - static_cast<double>(order) / roots[i];
      slopes(i, i) = static_cast<double>(order) / (roots[i] * roots[i]);
      for (int j = 0; j < order; ++j) {
        if (j == i) continue;
        const Complex inverse = 1.0 / (roots[i] - roots[j]);
        misfit[i] += inverse;
        slopes(i, j) = inverse * inverse;
        slopes(i, i) -= inverse * inverse;
      }
    }
    roots -= slopes.partialPivLu().solve(misfit);
  }
  std::sort(roots.begin(), roots.end(), [](Complex p, Complex q) { return p.imag() < q.imag(); });
  return from_places(order, 1, [&, index = 0](double) mutable { return roots[index++] / scale; });
}

}  // namespace

Zpk analog_lowpass(const Prototype& prototype) {
  const int order = prototype.order;
  if (order < 1 || order > limits::iir_order) {
    fail(ErrorCode::settings, "order={} is outside the limit of 1 to {}", order, limits::iir_order);
  }
  switch (prototype.family) {
    case Family::butter:
      break;
    case Family::cheby1: {
      const double epsilon = epsilon_of("ripple", prototype.ripple_db);
      return from_places(order, rippled_gain(order, epsilon),
                         [&](double place) { return chebyshev_pole(order, epsilon, place); });
    }
    case Family::cheby2: {
      const double epsilon = 1 / epsilon_of("attenuation", prototype.attenuation_db);
      return from_places(
          order, 1, [&](double place) { return 1.0 / chebyshev_pole(order, epsilon, place); },
          [](double place) { return imaginary_unit / std::sin(quarter_turn * place); });
    }
    case Family::ellip:
      if (prototype.attenuation_db <= prototype.ripple_db) {
        fail(ErrorCode::settings, "attenuation={} is not above ripple={}", prototype.attenuation_db,
             prototype.ripple_db);
      }
      return elliptic_lowpass(order, epsilon_of("ripple", prototype.ripple_db),
                              epsilon_of("attenuation", prototype.attenuation_db));
    case Family::bessel:
      return bessel_lowpass(order);
  }
  return butterworth_lowpass(order);
}

}  // namespace dsp
