// Jacobi's elliptic sine, by Landen's transformation. Arguments are in quarter periods: sn(1) is 1.
#pragma once

#include <complex>
#include <vector>

namespace dsp {

class Modulus {
 public:
  /// Between 0 and 1.
  explicit Modulus(double value);

  [[nodiscard]] double value() const { return descent_.front(); }
  /// The modulus whose periods stand in a ratio that many times smaller: the degree equation.
  [[nodiscard]] Modulus of_degree(int degree) const;

  [[nodiscard]] std::complex<double> sn(std::complex<double> argument) const;
  /// The v for which sn(iv) is `height` times i.
  [[nodiscard]] double inverse_sn_of_imaginary(double height) const;

 private:
  /// A modulus near 1 says too little of its complement, sqrt(1 - value^2).
  Modulus(double value, double complement);
  /// In units of pi / 2.
  [[nodiscard]] double quarter_period() const;

  double complement_;
  /// The modulus, and ever smaller ones down to next to nothing, where sn is the sine.
  std::vector<double> descent_;
};

}  // namespace dsp
