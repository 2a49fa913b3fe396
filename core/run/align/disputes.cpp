#include "core/run/align/disputes.h"

#include <algorithm>

#include "core/base/quantiles.h"

namespace dsp {
namespace {

using PulseSpan = std::span<const SyncPulse>;

PulseSpan pulses_between(PulseSpan pulses, double first_s, double last_s) {
  return {std::ranges::lower_bound(pulses, first_s, {}, &SyncPulse::time_s),
          std::ranges::upper_bound(pulses, last_s, {}, &SyncPulse::time_s)};
}

/// Whether one of `others` rises or falls with it. A glitch moves only one edge of a pulse.
bool shares_an_edge(const SyncPulse& pulse, PulseSpan others, double slack_s) {
  const auto has_edge = [&](double edge_s, bool falls) {
    const auto next = std::ranges::upper_bound(others, edge_s + slack_s, {}, &SyncPulse::time_s);
    return std::any_of(next - std::min<std::ptrdiff_t>(2, next - others.begin()), next,
                       [&](const SyncPulse& other) {
                         return std::abs(other.time_s + (falls ? other.width_s : 0) - edge_s) <= slack_s;
                       });
  };
  return has_edge(pulse.time_s, false) || has_edge(pulse.time_s + pulse.width_s, true);
}

/// Anything narrower is a glitch.
double least_width_s(PulseSpan pulses) {
  std::vector<double> widths_s;
  for (const SyncPulse& pulse : pulses) {
    if (!std::isnan(pulse.width_s)) widths_s.push_back(pulse.width_s);
  }
  return widths_s.empty() ? 0 : median_of(widths_s) / 4;
}

}  // namespace

std::vector<DisputedTime> disputed_times(const PulseTrain& from, const PulseTrain& to, const ClockMap& map,
                                         double tolerance_s) {
  const std::vector<TimePair>& knots = map.knots();
  const double frames_s = from.frame_s + to.frame_s,
               jitter_s = std::max({tolerance_s, 1.5 * frames_s, 2 * map.max_residual_s()}),
               // Away from the pairs, the fit strays by the error of its slope, and by a crystal's wander.
      speed_error = 2e-5 + jitter_s / (knots.back().from_s - knots.front().from_s),
               // A whole period away lies the next pulse, which the other stream may lack in its turn.
      near_s = 0.55 * std::fmin(from.interval_s(), to.interval_s()),
               narrow_s = std::max(least_width_s(from.pulses), least_width_s(to.pulses));
  std::vector<SyncPulse> mapped = from.pulses;
  for (SyncPulse& pulse : mapped) pulse.time_s = map(pulse.time_s);
  std::vector<DisputedTime> found;
  if (std::isnan(near_s)) return found;
  for (std::size_t next = 0; next <= knots.size(); ++next) {
    DisputedTime time{next == 0 ? -INFINITY : knots[next - 1].from_s,
                      next == knots.size() ? INFINITY : knots[next].from_s};
    for (const SyncPulse& own : pulses_between(from.pulses, time.after_s, time.before_s)) {
      const double distance_s = std::min(own.time_s - time.after_s, time.before_s - own.time_s);
      const auto is_stray = [&](const SyncPulse& pulse, PulseSpan others) {
        return !(pulse.width_s < narrow_s) &&
               !shares_an_edge(pulse, others, jitter_s + speed_error * distance_s);
      };
      const SyncPulse pulse{map(own.time_s), own.width_s};
      if (distance_s == 0 || !is_stray(pulse, to.pulses)) continue;
      const PulseSpan near = pulses_between(to.pulses, pulse.time_s - near_s, pulse.time_s + near_s);
      const auto rival =
          std::ranges::find_if(near, [&](const SyncPulse& other) { return is_stray(other, mapped); });
      if (rival == near.end()) continue;
      ++time.pulses;
      time.miss_s = std::max(time.miss_s, std::abs(rival->time_s - pulse.time_s));
    }
    // Pairs on both sides outvote a single pulse.
    if (time.pulses >= (next == 0 || next == knots.size() ? 1 : 2)) found.push_back(time);
  }
  return found;
}

}  // namespace dsp
