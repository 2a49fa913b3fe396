#include "core/io/formats/xdf/clock.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/base/quantiles.h"

namespace dsp::xdf {

namespace {

/// Offsets are measured every 5 s. Two that are further apart than this have a reset or an outage between
/// them.
constexpr double offset_reach_s = 30;

bool is_leap(const ClockOffset& one, const ClockOffset& next) {
  constexpr double min_reset_s = 1;
  return std::abs(next.offset_s - one.offset_s) > min_reset_s;
}

/// Leaves out each offset that leaps from both of its neighbours while the clock itself goes on. A stalled
/// network gives those, and so does a sender that closes.
std::vector<ClockOffset> sound_offsets(std::vector<ClockOffset> all) {
  std::erase_if(all, [](const ClockOffset& one) {
    return !(std::abs(one.time_s) < 1e12 && std::abs(one.offset_s) < 1e12);
  });
  const auto is_slip = [&](std::size_t second) {
    return second == 0 || second == all.size() ||
           (is_leap(all[second - 1], all[second]) &&
            std::abs(all[second].time_s - all[second - 1].time_s) < offset_reach_s);
  };
  std::vector<ClockOffset> sound;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!is_slip(index) || !is_slip(index + 1)) sound.push_back(all[index]);
  }
  return sound.empty() ? all : sound;
}

/// For each mark, the least of the values from it up to `reach` frames away, on the side of the later marks
/// or of the earlier ones. With `std::greater`, the greatest.
std::vector<double> least_within(const std::vector<TimeMark>& marks, const std::vector<double>& values,
                                 double reach, bool looks_ahead, const auto& is_less) {
  std::vector<double> least(values.size());
  // The marks in reach that no nearer one is less than, the least first.
  std::deque<std::size_t> seen;
  for (std::size_t step = 0; step < values.size(); ++step) {
    const std::size_t index = looks_ahead ? values.size() - 1 - step : step;
    while (!seen.empty() && !is_less(values[seen.back()], values[index])) seen.pop_back();
    seen.push_back(index);
    while (static_cast<double>(std::abs(marks[seen.front()].frame - marks[index].frame)) > reach)
      seen.pop_front();
    least[index] = values[seen.front()];
  }
  return least;
}

/// The opening of mathematical morphology. It cuts the peaks that are narrower than `frames`, and keeps steps
/// and slopes.
std::vector<double> without_peaks(const std::vector<TimeMark>& marks, const std::vector<double>& values,
                                  double frames) {
  return least_within(marks, least_within(marks, values, frames, true, std::less()), frames, false,
                      std::greater());
}

}  // namespace

ClockMap::ClockMap(const std::vector<ClockOffset>& offsets) : offsets_(sound_offsets(offsets)) {
  constexpr std::size_t max_lines = 1000;
  for (auto first = offsets_.begin(); first != offsets_.end() && lines_.size() < max_lines;) {
    auto end = std::adjacent_find(first, offsets_.end(), [](const ClockOffset& one, const ClockOffset& next) {
      return next.time_s <= one.time_s || is_leap(one, next);
    });
    if (end != offsets_.end()) ++end;
    // Medians, since a measurement over a busy network can be far off.
    const std::ptrdiff_t half = (end - first + 1) / 2;
    std::vector<double> slopes, levels;
    for (auto one = first; one + half < end; ++one)
      slopes.push_back((one[half].offset_s - one->offset_s) / (one[half].time_s - one->time_s));
    const double slope = slopes.empty() ? 0 : upper_median(slopes);
    for (auto one = first; one < end; ++one)
      levels.push_back(one->offset_s - slope * (one->time_s - first->time_s));
    line_numbers_.resize(end - offsets_.begin(), lines_.size());
    lines_.push_back({first->time_s, end[-1].time_s, upper_median(levels), slope});
    first = end;
  }
  offsets_.resize(line_numbers_.size());
}

const ClockMap::Line& ClockMap::line_for(double time_s, std::uint64_t position) const {
  const auto distance_s = [&](const ClockOffset& one) { return std::abs(one.time_s - time_s); };
  const auto next = std::ranges::lower_bound(offsets_, position, {}, &ClockOffset::position);
  const auto beside = std::ranges::min_element(next == offsets_.begin() ? next : next - 1,
                                               next == offsets_.end() ? next : next + 1, {}, distance_s);
  if (distance_s(*beside) < offset_reach_s) return lines_[line_numbers_[beside - offsets_.begin()]];
  return *std::ranges::min_element(lines_, {}, [&](const Line& one) {
    return std::max({one.first_s - time_s, time_s - one.last_s, 0.0});
  });
}

double ClockMap::to_recorder_s(double time_s, std::uint64_t position) const {
  if (lines_.empty()) return time_s;
  const Line& line = line_for(time_s, position);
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
  // Only a stall of the sender makes a peak that is both wide and high. A wandering rate makes low ones.
  constexpr double longest_stall_s = 10;
  const std::vector<double> near_s = without_peaks(marks, late_s, usual_hz),
                            far_s = without_peaks(marks, late_s, longest_stall_s * usual_hz);
  double backlog_s = 0;
  for (std::size_t index = 0; index < marks.size(); ++index) {
    const double height_s = near_s[index] - far_s[index];
    backlog_s = height_s > clock.tolerance_s || height_s < backlog_s ? height_s : 0;
    marks[index].time_s += near_s[index] - backlog_s - late_s[index];
  }
}

}  // namespace dsp::xdf
