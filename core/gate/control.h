// The times at which a signal that enables or vetoes a gate lets events pass.
//
// Each frame holds until the next. Where the signal has no frames, it lets nothing pass.
#pragma once

#include <algorithm>
#include <span>

#include "core/gate/rate_limit.h"
#include "core/signal/channel_table.h"

namespace dsp {

class Control {
 public:
  struct Rule {
    /// A veto forbids events while any usable channel's magnitude reaches the level. Otherwise events are
    /// allowed while all usable channels reach it.
    bool is_veto;
    double level;
    /// How long events stay forbidden after a frame that forbids them, and after a gap or a change.
    Nanoseconds hold, settle;
  };

  /// Throws if no channel is usable.
  void begin(const Signal& signal);
  /// Takes interleaved frames, of which the first has that time.
  void push(std::span<const float> samples, Nanoseconds time, const Rule& rule);
  /// The next frames come after a gap.
  void interrupt() { is_running_ = false; }
  /// The signal has to settle from `lead` after the frames so far.
  void unsettle(Nanoseconds lead, const Rule& rule);
  /// Nothing is allowed from the end of the frames so far until that time.
  void forbid_until(Nanoseconds time) { forbidden_until_ = std::max(forbidden_until_, time); }
  /// Nothing is allowed from `first` to before `end`, where the signal was lost.
  void forbid(Nanoseconds first, Nanoseconds end);
  /// Takes back what the frames so far have allowed, for a rule that has changed.
  void revoke() { allowed_.clear(); }
  void set_ended(bool has_ended) { has_ended_ = has_ended; }
  /// Forgets all frames, but not whether the signal has ended, nor how much longer it forbids events.
  void clear();

  /// Whether `allows` is final for that time.
  [[nodiscard]] bool covers(Nanoseconds time) const { return has_ended_ || time < end_; }
  [[nodiscard]] bool allows(Nanoseconds time) const;
  void forget_before(Nanoseconds time);

 private:
  struct Span {
    Nanoseconds first, end;
  };

  Rate rate_;
  std::size_t channels_ = 1;
  std::vector<std::size_t> usable_;
  std::deque<Span> allowed_, lost_;
  Nanoseconds end_ = Nanoseconds::min(), forbidden_until_ = Nanoseconds::min();
  Nanoseconds carried_{};
  bool is_running_ = false, has_ended_ = false;
};

}  // namespace dsp
