#include "core/io/formats/xdf/parts.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/quantiles.h"

namespace dsp::xdf {
namespace {

constexpr std::size_t max_stream_parts = 1000;

/// `stored` counts like the marks of `whole`.
Part cut_from(const MarkedClock& whole, FrameSpan stored) {
  Part part{stored, {whole.label, {}, whole.nominal_hz, whole.tolerance_s, whole.usual_hz}};
  for (auto mark = std::ranges::lower_bound(whole.marks, stored.first, {}, &TimeMark::frame);
       mark != whole.marks.end() && mark->frame < stored.end; ++mark)
    part.clock.marks.push_back({mark->frame - stored.first, mark->time_s});
  return part;
}

Part part_of(const MarkedClock& stamps, FrameSpan stored) {
  Part part = cut_from(stamps, stored);
  allow_for_jitter(part.clock);
  return part;
}

/// Leaves out each single stamp that is far too early, such as the 0 of a sender that closes.
std::vector<TimeMark> sound_marks(std::vector<TimeMark> all) {
  constexpr double max_early_s = 1;
  std::erase_if(all, [](const TimeMark& mark) { return !(std::abs(mark.time_s) < 1e12); });
  std::vector<TimeMark> sound;
  for (auto mark = all.begin(); mark != all.end(); ++mark) {
    const bool is_stray = !sound.empty() && mark->time_s < sound.back().time_s - max_early_s &&
                          (mark + 1 == all.end() || mark[1].time_s > sound.back().time_s);
    if (!is_stray) sound.push_back(*mark);
  }
  return sound;
}

/// A segment begins a new part if its rate and that of the part's longest segment differ by so much that the
/// shorter of the two would end at a wrong time.
std::vector<Part> split_by_rate(const MarkedClock& stamps, std::int64_t frames) {
  // Crystals that warm up drift apart by less than this.
  constexpr double min_stray_s = 0.01;
  Part whole = part_of(stamps, {0, frames});
  std::vector<std::int64_t> starts{0};
  try {
    struct Run {
      double frames = 0, rate_hz = 0, tolerance_s = 0;
    } longest;
    for (const auto& [span, first] : whole.timing({}, {}).segments) {
      const Part alone = part_of(stamps, {first, first + span.end - span.first});
      const Run run{static_cast<double>(span.end - span.first), alone.timing({}, {}).rate_hz,
                    alone.clock.tolerance_s};
      if (longest.frames > 0 &&
          std::abs(1 / run.rate_hz - 1 / longest.rate_hz) * std::min(run.frames, longest.frames) >
              std::max({run.tolerance_s, longest.tolerance_s, 1 / run.rate_hz, min_stray_s})) {
        starts.push_back(first);
        longest = {};
      }
      if (run.frames > longest.frames) longest = run;
    }
  } catch (const Error&) {
    // Opening the stream tells what is wrong with its clock.
    return {std::move(whole)};
  }
  if (starts.size() == 1 || starts.size() > max_stream_parts) return {std::move(whole)};
  starts.push_back(frames);
  std::vector<Part> parts;
  for (std::size_t index = 1; index < starts.size(); ++index)
    parts.push_back(part_of(stamps, {starts[index - 1], starts[index]}));
  return parts;
}

/// By how much the stamps are usually later than the part's marks.
double jitter_of(const Part& part, const MarkedClock& stamps) {
  auto stamp = std::ranges::lower_bound(stamps.marks, part.stored.first, {}, &TimeMark::frame);
  std::vector<double> late_s;
  for (const TimeMark& mark : part.clock.marks) late_s.push_back(std::abs(stamp++->time_s - mark.time_s));
  return late_s.empty() ? 0 : upper_median(late_s);
}

/// Where to split a part that has a mark further than `limit_s` from the time of its frame.
std::optional<std::int64_t> bend_in(const Part& part, double limit_s) {
  const StoredTiming timing = part.timing({}, {});
  const std::vector<TimeMark>& marks = part.clock.marks;
  // The last second cannot be cleared of jitter, and no shorter part is of use.
  const auto second = static_cast<std::int64_t>(std::ceil(timing.rate_hz)),
             end = part.stored.end - part.stored.first - second;
  const auto segment_of = [&](const TimeMark& mark) {
    return std::prev(std::ranges::upper_bound(timing.segments, mark.frame, {}, &StoredSegment::stored_frame));
  };
  std::vector<double> off_s;
  for (const TimeMark& mark : marks) {
    if (mark.frame > end) break;
    const auto segment = segment_of(mark);
    const auto frame = static_cast<double>(segment->frames.first + mark.frame - segment->stored_frame);
    off_s.push_back(mark.time_s - marks[0].time_s - frame / timing.rate_hz);
  }
  const auto worst = std::ranges::max_element(off_s, {}, [](double one) { return std::abs(one); });
  if (worst == off_s.end() || std::abs(*worst) <= limit_s) return {};
  if (timing.segments.size() > 1)
    return std::max(segment_of(marks[worst - off_s.begin()]), timing.segments.begin() + 1)->stored_frame;

  // As in Douglas and Peucker's method, the bend is the mark that lies furthest from the chord.
  const double slope = off_s.back() / static_cast<double>(marks[off_s.size() - 1].frame);
  const auto distance_s = [&](std::size_t index) {
    return std::abs(off_s[index] - slope * static_cast<double>(marks[index].frame));
  };
  std::size_t bend = 0;
  for (std::size_t index = 1; index + 1 < off_s.size(); ++index) {
    if (marks[index].frame >= second && distance_s(index) > distance_s(bend)) bend = index;
  }
  if (bend == 0) return {};
  // At a step, the new part begins after it.
  const bool steps = std::abs(off_s[bend + 1] - off_s[bend]) > std::abs(off_s[bend] - off_s[bend - 1]);
  return marks[bend + (steps ? 1 : 0)].frame;
}

/// Splits a part whose rate wanders, until the times are off by at most half of what sets that off. Crystals,
/// and the delays of a network, stay within that limit.
std::vector<Part> split_at_bends(Part whole, const MarkedClock& stamps) try {
  constexpr double max_stray_s = 0.1;
  const double limit_s = std::max({max_stray_s, 4 / stamps.nominal_hz, 8 * jitter_of(whole, stamps)});
  std::vector<Part> done, left{whole};
  while (!left.empty()) {
    if (done.size() + left.size() > max_stream_parts) return {std::move(whole)};
    Part part = std::move(left.back());
    left.pop_back();
    const auto bend = bend_in(part, done.empty() && left.empty() ? limit_s : limit_s / 2);
    if (!bend) {
      done.push_back(std::move(part));
      continue;
    }
    const std::int64_t first = part.stored.first;
    for (const FrameSpan span : {FrameSpan{*bend, part.stored.end - first}, FrameSpan{0, *bend}})
      left.emplace_back(cut_from(part.clock, span)).stored = {first + span.first, first + span.end};
  }
  return done;
} catch (const Error&) {
  // Opening the stream tells what is wrong with its clock.
  return {std::move(whole)};
}

}  // namespace

SignalIndex::SignalIndex(const InputFile& file, const StreamContents& stream) : groups(1) {
  constexpr std::size_t group_bytes = 1 << 20;
  constexpr std::int64_t max_unmarked_frames = 1024;
  const ClockMap map(stream.offsets);
  MarkedClock stamps{"the clock of " + file.label(), {}, stream.nominal_hz};
  std::int64_t frame = 0;
  std::size_t grouped_bytes = 0;
  // The latest time, and that which the latest mark gives for the same frame.
  double time_s = 0, expected_s = 0;
  for (const SampleChunk chunk : stream.chunks) {
    if (grouped_bytes > group_bytes) {
      groups.push_back({{frame, frame}});
      grouped_bytes = 0;
    }
    for_each_frame(file, stream, chunk, [&](std::optional<double> stamp_s, std::string_view values) {
      time_s = stamp_s.value_or(time_s + 1 / stream.nominal_hz);
      expected_s += 1 / stream.nominal_hz;
      if (frame == 0 || !(std::abs(time_s - expected_s) * stream.nominal_hz < 0.02) ||
          frame - stamps.marks.back().frame >= max_unmarked_frames)
        stamps.marks.push_back({frame, map.to_recorder_s(expected_s = time_s, chunk.position)});
      ++frame;
      grouped_bytes += values.size();
    });
    groups.back().chunks.push_back(chunk);
    groups.back().frames.end = frame;
  }
  stamps.marks = sound_marks(std::move(stamps.marks));
  for (Part& steady : split_by_rate(stamps, frame))
    std::ranges::move(split_at_bends(std::move(steady), stamps), std::back_inserter(parts));
  if (parts.size() > 1) whole = part_of(stamps, {0, frame});
}

std::string SignalIndex::name_of(const std::string& stream_name, std::size_t part) const {
  return parts.size() == 1 ? stream_name : fmt::format("{}.part{}", stream_name, part + 1);
}

FrameFinder::FrameFinder(const Part& part) {
  const StoredTiming timing = part.timing({}, {});
  const MarkedClock& clock = part.clock;
  rate_hz_ = timing.rate_hz;
  // The stamps go on from each mark at the nominal rate. Before a pause, and at the end, that needs a mark.
  const auto mark_end = [&](std::int64_t end, double next_s) {
    const TimeMark last = marks_.back();
    const double time_s = last.time_s + static_cast<double>(end - 1 - last.frame) / clock.nominal_hz;
    if (end - 1 > last.frame && next_s - time_s > 1 / clock.nominal_hz + clock.tolerance_s)
      marks_.push_back({end - 1, time_s});
  };
  for (const TimeMark& mark : clock.marks) {
    if (!marks_.empty()) mark_end(mark.frame, mark.time_s);
    marks_.push_back(mark);
  }
  if (marks_.empty()) marks_ = {{0, 0}};
  mark_end(part.stored.end - part.stored.first, HUGE_VAL);
  for (TimeMark& mark : marks_) {
    const StoredSegment& segment =
        *std::prev(std::ranges::upper_bound(timing.segments, mark.frame, {}, &StoredSegment::stored_frame));
    mark.frame += segment.frames.first - segment.stored_frame;
  }
  for (std::size_t index = marks_.size() - 1; index-- > 0;)
    marks_[index].time_s = std::min(marks_[index].time_s, marks_[index + 1].time_s);
}

std::int64_t FrameFinder::frame_at(double time_s) const {
  const auto next = std::ranges::upper_bound(marks_, time_s, {}, &TimeMark::time_s);
  const TimeMark& mark = next == marks_.begin() ? *next : next[-1];
  const double rate_hz = next == marks_.begin() || next == marks_.end()
                             ? rate_hz_
                             : static_cast<double>(next->frame - mark.frame) / (next->time_s - mark.time_s);
  return Rate().frames(static_cast<double>(mark.frame) + (time_s - mark.time_s) * rate_hz);
}

}  // namespace dsp::xdf
