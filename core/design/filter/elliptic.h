// The Jacobi elliptic function sn, for elliptic filter design, computed by Landen's transformation. Arguments
// are in units of the quarter period K, so sn(1) is 1.
#pragma once

#include <complex>
#include <vector>

namespace dsp {

class Modulus {
 public:
  /// Between 0 and 1.
  explicit Modulus(double value);

  [[nodiscard]] double value() const { return descent_.front(); }
  /// Solves the degree equation: returns the modulus whose period ratio K'/K is this one's divided by
  /// `degree`.
  [[nodiscard]] Modulus of_degree(int degree) const;

  [[nodiscard]] std::complex<double> sn(std::complex<double> argument) const;
  /// The v for which sn(iv) is `height` times i.
  [[nodiscard]] double inverse_sn_of_imaginary(double height) const;

 private:
  /// Takes the complement sqrt(1 - value^2) separately, because it cannot be recovered accurately from a
  /// modulus near 1.
  Modulus(double value, double complement);
  /// In units of pi / 2.
  [[nodiscard]] double quarter_period() const;

  double complement_;
  /// The descending Landen sequence: from the modulus down to practically 0, where sn is the ordinary sine.
  std::vector<double> descent_;
};

}  // namespace dsp
