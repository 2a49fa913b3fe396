// Notices within a few spikes that a shank's units no longer lie where their templates do. The learner needs
// seconds to find them again, and meanwhile a cell may fit another's template well.
//
// After a jump, good fits become rare and poor ones take their place. Artefacts only add poor fits, and cells
// that fall silent only take good ones away.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

namespace dsp::sorting {

class JumpWatch {
 public:
  /// The sum of the rates of the shank's units.
  void expect(double rate_hz) { rate_hz_ = rate_hz; }

  void add(double time_s, bool is_good) {
    const double fading = std::exp(-std::abs(time_s - std::exchange(time_s_, time_s)) / memory_s());
    good_ = fading * good_ + (is_good ? 1 : 0);
    poor_ = fading * poor_ + (is_good ? 0 : 1);
  }

  [[nodiscard]] bool has_jumped() const {
    return poor_ > std::max(good_, min_poor_fits) && good_ < rate_hz_ * memory_s() / 2;
  }

 private:
  static constexpr double remembered_spikes = 16, min_memory_s = 0.05, min_poor_fits = 4;

  [[nodiscard]] double memory_s() const { return std::max(remembered_spikes / rate_hz_, min_memory_s); }

  double rate_hz_ = 0, time_s_ = 0;
  /// Counts in which older fits fade.
  double good_ = 0, poor_ = 0;
};

}  // namespace dsp::sorting
