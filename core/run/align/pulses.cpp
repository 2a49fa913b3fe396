#include "core/run/align/pulses.h"

#include <numeric>

#include "core/base/quantiles.h"

namespace dsp {
namespace {

/// The usual length of the states that begin with a rise, or with a fall. It is the median over time and not
/// over states, so that any number of glitches does not move it.
double usual_state_frames(std::span<const SyncEdge> edges, bool rises) {
  std::vector<std::int64_t> lengths;
  for (std::size_t index = 1; index < edges.size(); ++index) {
    if (edges[index - 1].rises == rises) lengths.push_back(edges[index].frame - edges[index - 1].frame);
  }
  std::ranges::sort(lengths);
  std::int64_t rest = std::reduce(lengths.begin(), lengths.end()) / 2;
  for (const std::int64_t length : lengths) {
    if (rest -= length; rest < 0) return static_cast<double>(length);
  }
  return INFINITY;
}

/// Joins edges that are closer than `shortest`. The joint edge leaves the line high for as long as they did.
std::vector<SyncEdge> debounced(std::span<const SyncEdge> edges, double shortest) {
  std::vector<SyncEdge> steady;
  for (std::size_t index = 0; index < edges.size(); ++index) {
    SyncEdge joint = edges[index];
    for (; index + 1 < edges.size(); ++index) {
      const std::int64_t length = edges[index + 1].frame - edges[index].frame;
      if (static_cast<double>(length) >= shortest) break;
      if (edges[index].rises != joint.rises) joint.frame += length;
    }
    if (edges[index].rises == joint.rises) steady.push_back(joint);
  }
  return steady;
}

std::vector<double> known_intervals(const std::vector<SyncPulse>& pulses) {
  std::vector<double> intervals;
  for (const SyncPulse& pulse : pulses) {
    if (!std::isnan(pulse.since_previous_s)) intervals.push_back(pulse.since_previous_s);
  }
  return intervals;
}

}  // namespace

double PulseTrain::interval_s() const {
  std::vector<double> intervals = known_intervals(pulses);
  constexpr std::size_t few = 8;
  if (intervals.empty() || (intervals.size() < few && stated_period_s > 0)) return stated_period_s;
  return lower_median(intervals);
}

bool PulseTrain::covers(double time_s) const {
  const double frame = time_s / frame_s;
  const auto segment = std::ranges::upper_bound(segments, frame, {},
                                                [](FrameSpan span) { return static_cast<double>(span.end); });
  return segment != segments.end() && static_cast<double>(segment->first) <= frame && !pulses.empty() &&
         time_s >= pulses.front().time_s && time_s <= pulses.back().time_s;
}

bool PulseTrain::is_periodic() const {
  const std::vector<double> intervals = known_intervals(pulses);
  const double period_s = interval_s();
  const auto regular = std::ranges::count_if(intervals, [&](double each_s) {
    return std::abs(std::remainder(each_s, period_s)) < 0.01 * period_s + 2 * frame_s;
  });
  return intervals.size() < 4 || 10 * regular >= 7 * std::ssize(intervals);
}

PulseTrain pulses_of(std::string line, std::span<const SyncEdge> edges, const Spans& segments, Rate rate) {
  constexpr double longest_glitch_s = 0.01;
  const double shortest = std::min({longest_glitch_s * rate.hz(), usual_state_frames(edges, true) / 10,
                                    usual_state_frames(edges, false) / 10});
  PulseTrain train{std::move(line), {}, rate.seconds(1), segments};
  for (const FrameSpan segment : segments) {
    const std::span within(std::ranges::upper_bound(edges, segment.first, {}, &SyncEdge::frame),
                           std::ranges::lower_bound(edges, segment.end, {}, &SyncEdge::frame));
    double rise_s = NAN;
    for (const SyncEdge& edge : debounced(within, shortest)) {
      const double time_s = rate.seconds(edge.frame) - train.frame_s / 2;
      if (edge.rises) {
        train.pulses.push_back({.time_s = time_s, .since_previous_s = time_s - rise_s});
        rise_s = time_s;
      } else if (!std::isnan(rise_s)) {
        train.pulses.back().width_s = time_s - rise_s;
      }
    }
  }
  return train;
}

}  // namespace dsp
