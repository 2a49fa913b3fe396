// Holds events to a refractory time and to a greatest count in any window, on one clock.
#pragma once

#include <chrono>
#include <deque>
#include <optional>

namespace dsp {

using Nanoseconds = std::chrono::nanoseconds;

inline Nanoseconds in_nanoseconds(double seconds) {
  return std::chrono::round<Nanoseconds>(std::chrono::duration<double>(seconds));
}

/// The times that it is given must not decrease.
class RateLimit {
 public:
  [[nodiscard]] bool is_refractory(Nanoseconds time, Nanoseconds refractory) const {
    return latest_ && time - *latest_ < refractory - rounding;
  }
  /// The events that were counted less than `window` before that time.
  std::size_t count_before(Nanoseconds time, Nanoseconds window) {
    while (!times_.empty() && time - times_.front() >= window - rounding) times_.pop_front();
    return times_.size();
  }
  void count(Nanoseconds time) { latest_ = times_.emplace_back(time); }

 private:
  /// Two frames that are exactly the limit apart may each have been rounded.
  static constexpr Nanoseconds rounding{2};

  std::deque<Nanoseconds> times_;
  std::optional<Nanoseconds> latest_;
};

}  // namespace dsp
