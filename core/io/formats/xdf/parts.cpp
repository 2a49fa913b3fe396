#include "core/io/formats/xdf/parts.h"

#include <cmath>

#include "core/base/error.h"

namespace dsp::xdf {
namespace {

Part part_of(const MarkedClock& whole, FrameSpan stored) {
  Part part{stored, {whole.label, {}, whole.nominal_hz}};
  for (auto mark = std::ranges::lower_bound(whole.marks, stored.first, {}, &TimeMark::frame);
       mark != whole.marks.end() && mark->frame < stored.end; ++mark)
    part.clock.marks.push_back({mark->frame - stored.first, mark->time_s});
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
  constexpr std::size_t max_parts = 1000;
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
  if (starts.size() == 1 || starts.size() > max_parts) return {std::move(whole)};
  starts.push_back(frames);
  std::vector<Part> parts;
  for (std::size_t index = 1; index < starts.size(); ++index)
    parts.push_back(part_of(stamps, {starts[index - 1], starts[index]}));
  return parts;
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
  parts = split_by_rate(stamps, frame);
}

std::string SignalIndex::name_of(const std::string& stream_name, std::size_t part) const {
  return parts.size() == 1 ? stream_name : fmt::format("{}.part{}", stream_name, part + 1);
}

FrameFinder::FrameFinder(const Part& part) {
  const Timing timing = part.timing({}, {});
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
