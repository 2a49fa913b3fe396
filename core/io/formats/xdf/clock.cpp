#include "core/io/formats/xdf/clock.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/base/quantiles.h"

namespace dsp::xdf {

ClockMap::ClockMap(const std::vector<ClockOffset>& offsets) {
  constexpr double min_reset_s = 1;
  constexpr std::size_t max_lines = 1000;
  std::vector<ClockOffset> sound;
  std::ranges::copy_if(offsets, std::back_inserter(sound), [](const ClockOffset& one) {
    return std::abs(one.time_s) < 1e12 && std::abs(one.offset_s) < 1e12;
  });
  for (auto first = sound.begin(); first != sound.end() && lines_.size() < max_lines;) {
    auto end = std::adjacent_find(first, sound.end(), [](const ClockOffset& one, const ClockOffset& next) {
      return next.time_s <= one.time_s || std::abs(next.offset_s - one.offset_s) > min_reset_s;
    });
    if (end != sound.end()) ++end;
    // Medians, since a measurement over a busy network can be far off.
    const std::ptrdiff_t half = (end - first + 1) / 2;
    std::vector<double> slopes, levels;
    for (auto one = first; one + half < end; ++one)
      slopes.push_back((one[half].offset_s - one->offset_s) / (one[half].time_s - one->time_s));
    const double slope = slopes.empty() ? 0 : upper_median(slopes);
    for (auto one = first; one < end; ++one)
      levels.push_back(one->offset_s - slope * (one->time_s - first->time_s));
    lines_.push_back({first->time_s, end[-1].time_s, upper_median(levels), slope});
    first = end;
  }
}

double ClockMap::to_recorder_s(double time_s) const {
  if (lines_.empty()) return time_s;
  const Line& line = *std::ranges::min_element(lines_, {}, [&](const Line& one) {
    return std::max({one.first_s - time_s, time_s - one.last_s, 0.0});
  });
  return time_s + line.offset_s + line.slope * (time_s - line.first_s);
}

void allow_for_jitter(MarkedClock& clock) {
  std::vector<TimeMark>& marks = clock.marks;
  clock.tolerance_s = 0.6 / clock.nominal_hz;
  if (marks.size() < 2) return;
  const double marks_hz =
      clock.nominal_hz * static_cast<double>(marks.size()) / static_cast<double>(marks.back().frame + 1);
  const double usual_hz = clock.median_hz(
      static_cast<std::size_t>(std::clamp(marks_hz, 1.0, static_cast<double>(marks.size()) / 4 + 1)));
  clock.usual_hz = usual_hz;
  std::vector<double> late_s;
  for (const TimeMark& mark : marks)
    late_s.push_back(mark.time_s - static_cast<double>(mark.frame) / usual_hz);
  // Exact stamps are never early, and are late only by whole frames.
  const auto jitters = [&](double before_s, double after_s) {
    const double frames = (after_s - before_s) * usual_hz;
    return frames < -0.1 || (frames < 100 && std::abs(frames - std::round(frames)) > 0.1);
  };
  if (std::ranges::adjacent_find(late_s, jitters) == late_s.end()) return;
  clock.tolerance_s = std::max(0.1, 2 / usual_hz);
  // The marks of the next second that no nearer one is earlier than, the earliest first.
  std::deque<std::size_t> ahead;
  for (std::size_t index = marks.size(); index-- > 0;) {
    while (!ahead.empty() && late_s[ahead.back()] >= late_s[index]) ahead.pop_back();
    ahead.push_back(index);
    while (static_cast<double>(marks[ahead.front()].frame - marks[index].frame) > usual_hz) ahead.pop_front();
    marks[index].time_s += late_s[ahead.front()] - late_s[index];
  }
}

}  // namespace dsp::xdf
