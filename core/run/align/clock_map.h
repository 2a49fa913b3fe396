// Converts times from one clock to another, given moments that are known on both.
//
// An edge is known only to a frame, so the map is a fit through many: a straight line if that explains them,
// and otherwise a local linear regression, whose width is chosen by cross-validation.
#pragma once

#include <vector>

namespace dsp {

/// One moment on the two clocks.
struct TimePair {
  double from_s, to_s;
};

/// A lasting change of the offset between two pairs, as when a recorder drops frames without saying so.
struct ClockJump {
  double after_s, before_s, size_s;
};

class ClockMap {
 public:
  /// `pairs` ascend. `frames_s` is the sum of the two streams' frame durations. Pairs that disagree with
  /// their neighbours are left out. Throws if fewer than two remain.
  ClockMap(std::vector<TimePair> pairs, double frames_s);

  [[nodiscard]] double operator()(double from_s) const;

  /// The pairs that were used, each moved onto the fit.
  [[nodiscard]] const std::vector<TimePair>& knots() const { return knots_; }
  [[nodiscard]] const std::vector<ClockJump>& jumps() const { return jumps_; }
  /// The mean number of seconds on the second clock for one on the first.
  [[nodiscard]] double speed() const { return speed_; }
  [[nodiscard]] double rms_residual_s() const { return rms_residual_s_; }
  [[nodiscard]] double max_residual_s() const { return max_residual_s_; }

 private:
  std::vector<TimePair> knots_;
  std::vector<ClockJump> jumps_;
  double speed_ = 1, rms_residual_s_ = 0, max_residual_s_ = 0;
};

}  // namespace dsp
