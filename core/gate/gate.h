// Decides which events may reach a stimulator.
//
// Its limits hold in the signal's time, where a seek counts as no time at all. In a live stream they also
// hold on the computer's clock, since after a stall events that were far apart arrive together.
#pragma once

#include <array>

#include "core/base/logger.h"
#include "core/gate/control.h"
#include "core/signal/events.h"
#include "core/signal/losses.h"

namespace dsp {

class Gate {
 public:
  struct Settings {
    bool is_armed = true;
    int unit = -1;
    double refractory_s = 0.1;
    double max_rate_hz = 0;
    double window_s = 1;
    double settle_s = 0.5;
    double max_age_s = 0.05;
    std::optional<double> enable_level, veto_level;
    double veto_hold_s = 0;
    bool operator==(const Settings&) const = default;
  };

  /// The present, in a live stream.
  struct Now {
    /// On the axis of the events' and the controls' times, which may stop and start again.
    Nanoseconds running_time;
    /// On a clock that never does.
    Nanoseconds steady_time;
  };

  /// Begins a run. What has passed in earlier runs still counts on the computer's clock. Throws like
  /// `update`.
  void start(const Settings& settings, const Logger& logger);
  /// Drops the waiting events, and settles. Throws, and changes nothing, if the settings cannot work.
  void update(const Settings& settings);
  /// Throws if the settings choose a unit, and the events have none.
  void begin(Rate rate, const EventKind& kind);

  /// `origin` is the time of frame 0, on the same axis as the times of the controls.
  void push(Events events, Nanoseconds origin);
  /// The next events come after a gap.
  void interrupt() { is_running_ = false; }
  /// The events have to settle from `lead` after those so far.
  void unsettle(Nanoseconds lead);
  /// The events of its channel have to settle after this loss, which may lie ahead.
  void settle_after(Fault loss, double at_most_s);
  /// Live events from before that running time are too old, because the clock stood still in between.
  void outdate(Nanoseconds running_time) { outdated_until_ = running_time; }
  /// For a seek: forgets what waits, and what the controls have said.
  void flush();

  /// Each counts only if its level is set.
  Control& control(bool is_veto) { return controls_.at(is_veto ? 1 : 0); }
  [[nodiscard]] Control::Rule rule(bool is_veto) const;

  /// The next list, with only the events that pass. Empty while it waits for a control. With `is_final` it
  /// does not wait, and such events are stopped.
  std::optional<Events> next(const std::optional<Now>& now, bool is_final = false);
  [[nodiscard]] bool is_waiting() const { return !waiting_.empty(); }
  /// How many events have passed, and how many were stopped for which reason.
  [[nodiscard]] std::string summary() const;

 private:
  enum class Verdict { passed, disarmed, settling, too_old, not_enabled, vetoed, refractory, too_frequent };
  struct Waiting {
    Events events;
    Rate rate;
    /// The time of frame 0 on the controls' axis, and on that of `in_signal_`.
    Nanoseconds origin, signal_origin;
  };

  [[nodiscard]] bool is_too_old(Nanoseconds time, const std::optional<Now>& now) const;
  [[nodiscard]] bool is_decided(Nanoseconds time) const;
  Verdict judge(Nanoseconds time, Nanoseconds signal_time, const std::optional<Now>& now);
  /// Returns whether the event is stopped.
  bool count(Verdict verdict);
  void check(const Settings& settings) const;

  Settings settings_;
  Logger logger_;
  Rate rate_;
  /// Where the field `unit` lies in an event's share of `Events::more`, if there is one.
  std::optional<std::size_t> unit_offset_;
  std::size_t units_ = 0;
  bool has_begun_ = false, is_running_ = false;
  std::optional<std::int64_t> end_frame_;
  /// These three are in the signal's time, which never goes back.
  Nanoseconds signal_origin_{}, signal_end_{}, settled_from_{};
  Nanoseconds outdated_until_ = Nanoseconds::min();
  /// The runs of NaN, each with its time to settle.
  Losses unsettled_;
  std::deque<Waiting> waiting_;
  std::array<Control, 2> controls_;
  RateLimit in_signal_, on_clock_;
  std::array<std::uint64_t, 8> counts_{};
};

}  // namespace dsp
