#include "core/design/filter/elliptic.h"

#include <cmath>
#include <numbers>

namespace dsp {

Modulus::Modulus(double value) : Modulus(value, std::sqrt((1 - value) * (1 + value))) {}

Modulus::Modulus(double value, double complement) : complement_(complement), descent_{value} {
  // Convergence is quadratic, so this many steps suffice for any complement that a double can hold.
  for (int step = 0; step < 16; ++step) {
    descent_.push_back(std::pow(descent_.back() / (1 + complement), 2));
    complement = 2 * std::sqrt(complement) / (1 + complement);
  }
}

double Modulus::quarter_period() const {
  double period = 1;
  for (std::size_t step = 1; step < descent_.size(); ++step) period *= 1 + descent_[step];
  return period;
}

Modulus Modulus::of_degree(int degree) const {
  const double ratio = Modulus(complement_, value()).quarter_period() / quarter_period();
  const double nome = std::exp(-std::numbers::pi * ratio / degree);
  double modulus = 4 * std::sqrt(nome), complement = 1;
  for (double odd = nome; odd > 1e-20; odd *= nome * nome) {
    modulus *= std::pow((1 + odd * nome) / (1 + odd), 4);
    complement *= std::pow((1 - odd) / (1 + odd), 4);
  }
  return {modulus, complement};
}

std::complex<double> Modulus::sn(std::complex<double> argument) const {
  std::complex<double> sine = std::sin(argument * (std::numbers::pi / 2));
  for (std::size_t step = descent_.size(); --step > 0;) {
    sine *= (1 + descent_[step]) / (1.0 + descent_[step] * sine * sine);
  }
  return sine;
}

double Modulus::inverse_sn_of_imaginary(double height) const {
  for (std::size_t step = 1; step < descent_.size(); ++step) {
    height *= 2 / (1 + descent_[step]) / (1 + std::hypot(1, height * descent_[step - 1]));
  }
  return std::asinh(height) / (std::numbers::pi / 2);
}

}  // namespace dsp
