// Window functions, as scipy.signal.get_window gives them.
#pragma once

#include <cstddef>
#include <vector>

namespace dsp {

enum class Taper { boxcar, hann, hamming, blackman, blackmanharris, kaiser };

struct TaperShape {
  Taper taper = Taper::hann;
  /// Of `kaiser`.
  double beta = 5;

  /// For filter design.
  [[nodiscard]] std::vector<double> symmetric(std::size_t length) const;
  /// For spectra.
  [[nodiscard]] std::vector<double> periodic(std::size_t length) const;
};

}  // namespace dsp
