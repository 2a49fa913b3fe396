#include "core/run/align/pairing.h"

#include "core/base/error.h"
#include "core/base/quantiles.h"

namespace dsp {
namespace {

/// No two crystals differ by more.
constexpr double max_drift = 1e-3;
/// Nor do any two of one rig, as a rule.
constexpr double usual_drift = 1e-4;
/// The largest jump of a clock that is followed.
constexpr double max_jump_s = 0.01;
/// How far apart the clocks of one run may have been started.
constexpr double start_error_s = 0.05;

constexpr std::string_view give_offset =
    "set offset to the time of the source's first frame on the target's clock, to within half a period";

/// The same pulse in both trains.
struct Match {
  std::ptrdiff_t from, to;
};

class Pairing {
 public:
  Pairing(const PulseTrain& from, const PulseTrain& to)
      : from_train_(from),
        to_train_(to),
        from_(from.pulses),
        to_(to.pulses),
        frames_s_(from.frame_s + to.frame_s),
        // Triggers may be so short that none holds two pulses. SpikeGLX's period is 1 s.
        interval_s_(std::isnan(std::fmin(from.interval_s(), to.interval_s()))
                        ? 1
                        : std::fmin(from.interval_s(), to.interval_s())) {}

  [[nodiscard]] double interval_s() const { return interval_s_; }
  [[nodiscard]] double frames_s() const { return frames_s_; }

  /// How well pairs that far apart tell the drift at other times. A crystal's rate wanders with the
  /// temperature.
  [[nodiscard]] double drift_error_over(double span_s) const { return 2e-6 + frames_s_ / std::abs(span_s); }

  /// Whether two clocks can have measured the same duration.
  [[nodiscard]] bool agree(double from_s, double to_s) const {
    return std::abs(from_s - to_s) <= 2 * frames_s_ + max_drift * std::abs(from_s);
  }

  /// The start of a series of intervals that occurs just once in the target.
  [[nodiscard]] std::optional<Match> by_pattern() const {
    constexpr std::ptrdiff_t tries = 64, longest = 64, margin = 4;
    for (std::ptrdiff_t from = 0; from < std::ssize(from_);
         from += std::max<std::ptrdiff_t>(1, std::ssize(from_) / tries)) {
      std::ptrdiff_t best = 0, best_length = 0, second_length = 0;
      for (std::ptrdiff_t to = 0; to < std::ssize(to_); ++to) {
        const std::ptrdiff_t limit =
            std::min({longest, std::ssize(from_) - from - 1, std::ssize(to_) - to - 1});
        std::ptrdiff_t length = 0;
        while (length < limit &&
               agree(Match{from + length, to + length}, Match{from + length + 1, to + length + 1}))
          ++length;
        second_length = std::max(second_length, std::min(length, best_length));
        if (length > best_length) std::tie(best, best_length) = std::pair(to, length);
      }
      if (best_length >= second_length + margin) return Match{from, best};
    }
    return std::nullopt;
  }

  /// Of the first pulses that have a partner within half a period, the one with the median offset, which is
  /// no glitch.
  [[nodiscard]] std::optional<Match> by_offset(double offset_s) const {
    constexpr std::size_t votes = 9;
    std::vector<Match> near;
    for (std::ptrdiff_t from = 0; from < std::ssize(from_) && near.size() < votes; ++from) {
      const Match match{from, nearest(from_[from].time_s + offset_s)};
      if (std::abs(offset_of(match) - offset_s) <= interval_s_ / 2) near.push_back(match);
    }
    if (near.empty()) return std::nullopt;
    std::ranges::sort(near, {}, [&](Match match) { return offset_of(match); });
    return near[near.size() / 2];
  }

  /// Throws if the lines turn out to carry different pulses.
  [[nodiscard]] ClockMap fit(std::optional<Match> anchor) const {
    std::vector<Match> matches;
    if (anchor) {
      matches = follow(*anchor, -1);
      std::ranges::reverse(matches);
      matches.pop_back();
      std::ranges::copy(follow(*anchor, 1), std::back_inserter(matches));
    }
    std::vector<TimePair> pairs;
    for (const Match match : matches) pairs.push_back({from_[match.from].time_s, to_[match.to].time_s});
    ClockMap map(std::move(pairs), frames_s_);
    check_alike(matches, map);
    return map;
  }

 private:
  [[nodiscard]] double offset_of(Match match) const {
    return to_[match.to].time_s - from_[match.from].time_s;
  }

  [[nodiscard]] bool agree(Match one, Match other) const {
    return agree(from_[other.from].time_s - from_[one.from].time_s,
                 to_[other.to].time_s - to_[one.to].time_s);
  }

  [[nodiscard]] std::ptrdiff_t nearest(double to_s) const {
    const std::ptrdiff_t next = std::ranges::lower_bound(to_, to_s, {}, &SyncPulse::time_s) - to_.begin();
    if (next == std::ssize(to_)) return next - 1;
    return next > 0 && to_s - to_[next - 1].time_s < to_[next].time_s - to_s ? next - 1 : next;
  }

  /// The anchor, and the matches after it or before it. Each is predicted from the last one that agreed with
  /// its predecessor, so that a glitch does not lead astray.
  [[nodiscard]] std::vector<Match> follow(Match anchor, std::ptrdiff_t step) const {
    std::vector<Match> matches{anchor};
    Match trusted = anchor;
    double drift = 0, drift_error = usual_drift, last_miss_s = 0;
    for (std::ptrdiff_t from = anchor.from + step; from >= 0 && from < std::ssize(from_); from += step) {
      const double elapsed_s = from_[from].time_s - from_[trusted.from].time_s;
      const double offset_s = offset_of(trusted) + drift * elapsed_s;
      const Match match{from, nearest(from_[from].time_s + offset_s)};
      const double miss_s = std::abs(offset_of(match) - offset_s);
      if (drift_error * std::abs(elapsed_s) > interval_s_ / 3 && miss_s < interval_s_ / 2) {
        fail(ErrorCode::format,
             "too few pulses come before a pause of {:.0f} s to count across it; align the parts one by one, "
             "such as with gates or triggers",
             std::abs(elapsed_s));
      }
      if (miss_s > std::min(interval_s_ / 3, max_jump_s + frames_s_ + max_drift * std::abs(elapsed_s)))
        continue;
      if (match.to == matches.back().to && miss_s < last_miss_s) matches.pop_back();
      if ((match.to - matches.back().to) * step <= 0) continue;
      if (agree(matches.back(), match)) {
        trusted = match;
        const double span_s = from_[from].time_s - from_[anchor.from].time_s;
        if (const double error = drift_error_over(span_s); error < usual_drift)
          std::tie(drift, drift_error) = std::pair((offset_of(match) - offset_of(anchor)) / span_s, error);
      }
      matches.push_back(match);
      last_miss_s = miss_s;
    }
    return matches;
  }

  /// A pulse may be missing on one line. But where both have pulses, most must be the same ones.
  void check_alike(const std::vector<Match>& matches, const ClockMap& map) const {
    const std::ptrdiff_t pairs = std::ssize(map.knots());
    const std::ptrdiff_t offered =
        std::min(std::ranges::count_if(
                     from_, [&](const SyncPulse& pulse) { return to_train_.covers(map(pulse.time_s)); }),
                 std::ranges::count_if(to_, [&](const SyncPulse& pulse) {
                   const double near_s = pulse.time_s - offset_of(matches.front());
                   return from_train_.covers(near_s - (map(near_s) - pulse.time_s));
                 }));
    if (5 * pairs < 4 * offered) {
      fail(ErrorCode::format,
           "the two lines carry different pulses, since only {} of {} agree; check the lines and the files",
           pairs, offered);
    }
    // Inputs with different thresholds see a slow edge at different times.
    const auto other_widths = std::ranges::count_if(matches, [&](Match match) {
      const double width_s = from_[match.from].width_s;
      return std::abs(width_s - to_[match.to].width_s) > 0.05 * width_s + 1e-3 + 2 * frames_s_;
    });
    if (5 * other_widths > std::ssize(matches) + 4) {
      fail(ErrorCode::format,
           "the two lines carry different pulses, since {} of {} differ in width; check the lines",
           other_widths, matches.size());
    }
  }

  const PulseTrain &from_train_, &to_train_;
  const std::vector<SyncPulse>&from_, &to_;
  double frames_s_, interval_s_;
};

double span_of(const ClockMap& map) { return map.knots().back().from_s - map.knots().front().from_s; }

/// The clocks of one run agree when it begins, and may be periods apart hours later. So the fit is extended
/// back to the run's start, and must meet it there.
ClockMap fit_to_run(const Pairing& pairing, double offset_s, double in_run_s) {
  const double period_s = pairing.interval_s();
  ClockMap map = pairing.fit(pairing.by_offset(offset_s));
  const TimePair first = map.knots().front();
  // A short recording tells less of the drift than is known of any crystal.
  const double drift_error = std::min(usual_drift, pairing.drift_error_over(span_of(map)));
  const double drift = drift_error < usual_drift ? map.speed() - 1 : 0, elapsed_s = in_run_s + first.from_s;
  const double allowed_s = start_error_s + drift_error * std::abs(elapsed_s);
  if (allowed_s > period_s / 3) {
    fail(ErrorCode::settings,
         "the headers' start times are good to {:.3g} s, which cannot tell apart pulses every {:.3g} s; {}",
         allowed_s, period_s, give_offset);
  }
  const double excess_s = first.to_s - first.from_s - drift * elapsed_s - offset_s;
  const double miss_s = std::remainder(excess_s, period_s), shift_s = excess_s - miss_s;
  if (std::abs(miss_s) > allowed_s) {
    fail(ErrorCode::format,
         "by the headers' start times, the pulses lie {:.3f} s apart in the two streams, so these are "
         "different lines or "
         "different runs; if the start times are wrong, {}",
         std::abs(miss_s), give_offset);
  }
  return std::abs(shift_s) < period_s / 2
             ? map
             : pairing.fit(pairing.by_offset(first.to_s - first.from_s - shift_s));
}

ClockMap fit_to_starts(const Pairing& pairing, const StreamStarts& starts) {
  if (!starts.offset_s)
    fail(ErrorCode::settings, "{}, and the pulses have no pattern to go by; {}", starts.why_unknown,
         give_offset);
  const double offset_s = *starts.offset_s, period_s = pairing.interval_s();
  if (!starts.in_run_s) return pairing.fit(pairing.by_offset(offset_s));
  if (starts.is_exact || std::abs(offset_s) >= period_s / 2 || period_s <= 4 * start_error_s)
    return fit_to_run(pairing, offset_s, *starts.in_run_s);
  ClockMap map = pairing.fit(pairing.by_offset(offset_s));
  if (const double miss_s = std::abs(std::remainder(map(0) - offset_s, period_s)); miss_s > 0.4 * period_s) {
    fail(ErrorCode::format,
         "the pulses lie {:.3f} s apart, about half a period, so either neighbour may be a pulse's partner, "
         "or one line is inverted; {}",
         miss_s, give_offset);
  }
  return map;
}

void check_fit(const ClockMap& map, double frames_s, double tolerance_s) {
  if (std::abs(map.speed() - 1) > max_drift + 2 * frames_s / span_of(map)) {
    fail(ErrorCode::format,
         "the clocks would differ by {:.0f} ppm, which no two crystals do; check the lines and the rates",
         1e6 * std::abs(map.speed() - 1));
  }
  if (map.rms_residual_s() > tolerance_s) {
    fail(ErrorCode::format,
         "the edges scatter by {:.3g} s rms around the fit, more than {:.3g} s; check the lines, or raise "
         "tolerance",
         map.rms_residual_s(), tolerance_s);
  }
  if (map.jumps().size() > 1 + map.knots().size() / 20) {
    fail(ErrorCode::format,
         "the offset between the clocks jumps {} times in {} pulses; check the lines and the files",
         map.jumps().size(), map.knots().size());
  }
  for (const ClockJump& jump : map.jumps()) {
    if (std::abs(jump.size_s) <= 2 * max_jump_s) continue;
    fail(ErrorCode::format,
         "the offset between the clocks jumps by {:.3f} s between {:.3f} s and {:.3f} s, so the pulses "
         "cannot be counted across that time; align the parts one by one",
         jump.size_s, jump.after_s, jump.before_s);
  }
}

}  // namespace

ClockMap fit_clocks(const PulseTrain& from, const PulseTrain& to, const StreamStarts& starts,
                    std::optional<double> tolerance_s) {
  const Pairing pairing(from, to);
  const bool is_periodic = from.is_periodic() || to.is_periodic();
  if (from.is_periodic() && to.is_periodic() &&
      std::abs(from.interval_s() - to.interval_s()) > 0.02 * pairing.interval_s() + 2 * pairing.frames_s()) {
    fail(ErrorCode::format,
         "the two lines carry different pulses, every {:.4g} s and every {:.4g} s; check the lines",
         from.interval_s(), to.interval_s());
  }
  const std::optional<Match> anchor = is_periodic ? std::nullopt : pairing.by_pattern();
  ClockMap map = anchor ? pairing.fit(anchor) : fit_to_starts(pairing, starts);
  check_fit(map, pairing.frames_s(), tolerance_s.value_or(pairing.frames_s() + 1e-4));
  return map;
}

}  // namespace dsp
