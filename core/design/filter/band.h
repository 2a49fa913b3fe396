// The corner frequencies of a low-pass, high-pass, band-pass or band-stop filter.
#pragma once

#include <string>
#include <string_view>

namespace dsp {

struct Band {
  /// `lower_hz` is 0 for a low-pass, and `upper_hz` is 0 for a high-pass.
  double lower_hz = 0, upper_hz = 0;
  double rate_hz = 0;
  bool is_stop = false;

  /// From the text of the property `bandstop`: "48,52".
  static Band stop(std::string_view corners, double rate_hz);

  /// Throws if there is no corner, if one is not between 0 and half the rate, or if they are not in order.
  void check() const;
  /// As the user set it: "highpass=300 lowpass=6000".
  [[nodiscard]] std::string describe() const;
};

/// Throws unless `hz` is at least 0 and below half the rate.
void check_frequency(std::string_view property, double hz, double rate_hz);

}  // namespace dsp
