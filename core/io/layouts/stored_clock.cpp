#include "core/io/layouts/stored_clock.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// The limit on a frame's index, within which times in seconds are still exact enough.
constexpr std::int64_t last_clock_frame = std::int64_t{1} << 48;

/// Why a clock gives no true times, in words that follow its label.
struct ClockFault {
  std::string reason;
};

std::vector<StoredSegment> without_clock(const std::string& label, const ClockFault& fault,
                                         std::int64_t frames, const OpenOptions& options) {
  if (options.rate_hz == 0) {
    fail(ErrorCode::format,
         "{} {}, so the true times are unknown; set rate to read the frames as consecutive", label,
         fault.reason);
  }
  return {{{0, frames}}};
}

template <class Value>
Value clock_at(const StoredClock<Value>& clock, std::int64_t frame) {
  Value value = 0;
  clock.read(frame, std::span(&value, 1));
  return value;
}

void check_gap_count(std::size_t gaps) {
  if (gaps >= max_stored_segments)
    throw ClockFault{fmt::format("has more than {} gaps", max_stored_segments)};
}

/// Ends the last segment before `stored_frame`, and begins the next at `frame` or as soon after as is free.
void begin_segment(std::vector<StoredSegment>& segments, std::int64_t stored_frame, std::int64_t frame) {
  check_gap_count(segments.size());
  if (frame > last_clock_frame) throw ClockFault{fmt::format("leaps ahead at frame {}", stored_frame)};
  StoredSegment& last = segments.back();
  const std::int64_t end = last.frames.first + stored_frame - last.stored_frame;
  if (frame <= end) return;
  last.frames.end = end;
  segments.push_back({{frame, frame}, stored_frame});
}

void end_segments(std::vector<StoredSegment>& segments, std::int64_t frames) {
  segments.back().frames.end = segments.back().frames.first + frames - segments.back().stored_frame;
}

/// A stored frame, and how many frames were skipped before it.
struct Skipped {
  std::int64_t frame, count;
};

/// Bisects: where equally many frames were skipped before two frames, no gap lies between them.
void find_skips(const std::function<Skipped(std::int64_t)>& at, Skipped first, Skipped last,
                std::vector<StoredSegment>& segments) {
  if (first.count == last.count) return;
  if (last.frame - first.frame > 1) {
    const Skipped middle = at(first.frame + (last.frame - first.frame) / 2);
    find_skips(at, first, middle, segments);
    return find_skips(at, middle, last, segments);
  }
  if (last.count < first.count) throw ClockFault{fmt::format("does not advance at frame {}", last.frame)};
  begin_segment(segments, last.frame, last.frame + last.count);
}

/// The median of the steps forward, in a few pieces spread over the recording.
double usual_step_s(const StoredClock<double>& times, std::int64_t count) {
  constexpr std::int64_t pieces = 8, piece_frames = 4096;
  std::vector<double> piece(std::min(count, piece_frames)), steps;
  for (std::int64_t index = 0; index < pieces; ++index) {
    times.read((count - std::ssize(piece)) / (pieces - 1) * index, piece);
    for (std::size_t frame = 1; frame < piece.size(); ++frame) {
      if (const double step = piece[frame] - piece[frame - 1]; step > 0) steps.push_back(step);
    }
  }
  if (steps.empty()) throw ClockFault{"does not advance"};
  return lower_median(steps);
}

struct ClockSteps {
  /// The frame after a pause, with the times on both sides of the pause.
  struct Pause {
    std::int64_t frame;
    double before_s, after_s;
  };
  std::vector<Pause> pauses;
  double first_s = 0, last_s = 0, jitter_s = 0;
};

/// No frame comes early, so the most by which a step is too short measures the jitter and the rounding of the
/// timestamps. A step is a pause if it is too long by more than twice that, and by more than half a frame.
ClockSteps scan_steps(const StoredClock<double>& times, std::int64_t count) {
  constexpr std::int64_t piece_frames = 1 << 18;
  // More than this, beyond a frame, is a clock that was set back.
  constexpr double max_jitter_s = 0.05;
  const double usual_s = usual_step_s(times, count);
  ClockSteps steps{.first_s = clock_at(times, 0)};
  steps.last_s = steps.first_s - usual_s;
  const auto is_pause = [&](double step_s) {
    return step_s - usual_s > std::max(usual_s / 2, 2 * steps.jitter_s);
  };
  std::vector<double> piece;
  for (std::int64_t frame = 0, advanced = 0; frame < count;) {
    piece.resize(std::min(count - frame, piece_frames));
    times.read(frame, piece);
    for (const double time_s : piece) {
      const double step_s = time_s - steps.last_s;
      if (!std::isfinite(step_s)) throw ClockFault{fmt::format("has no finite time for frame {}", frame)};
      if (step_s > 0) advanced = frame;
      if (step_s < -max_jitter_s || frame - advanced > piece_frames)
        throw ClockFault{fmt::format("does not advance at frame {}", advanced + 1)};
      steps.jitter_s = std::max(steps.jitter_s, usual_s - step_s);
      if (frame > 0 && is_pause(step_s)) steps.pauses.push_back({frame, steps.last_s, time_s});
      steps.last_s = time_s;
      ++frame;
    }
    check_gap_count(steps.pauses.size());
  }
  std::erase_if(steps.pauses, [&](const auto& pause) { return !is_pause(pause.after_s - pause.before_s); });
  return steps;
}

/// The mean rate between the pauses, with no more digits than the timestamps can tell: 1000, not
/// 999.99999999.
double measured_rate_hz(const ClockSteps& steps, std::int64_t count) {
  double recorded_s = steps.last_s - steps.first_s;
  for (const auto& pause : steps.pauses) recorded_s -= pause.after_s - pause.before_s;
  const double rate_hz = static_cast<double>(count - 1 - std::ssize(steps.pauses)) / recorded_s;
  if (!(rate_hz > 0 && std::isfinite(rate_hz))) throw ClockFault{"does not advance"};
  const double doubt_s = std::min(std::max(steps.jitter_s, 1e-9), 0.25 / rate_hz);
  for (int digits = 1; digits < 15; ++digits) {
    const double round_hz = parse_number<double>(fmt::format("{:.{}g}", rate_hz, digits)).value_or(0);
    if (std::abs(round_hz / rate_hz - 1) * recorded_s <= doubt_s) return round_hz;
  }
  return rate_hz;
}

/// A stream has one rate, so a clock whose speed changes cannot be followed. The first mark is frame 0.
void warn_of_wander(const std::string& label, std::span<const TimeMark> marks, double tolerance_s,
                    const StoredTiming& timing, const Logger& logger) {
  double stray_s = 0;
  for (const TimeMark& mark : marks) {
    const StoredSegment& segment =
        *std::prev(std::ranges::upper_bound(timing.segments, mark.frame, {}, &StoredSegment::stored_frame));
    const auto frame = static_cast<double>(segment.frames.first + mark.frame - segment.stored_frame);
    stray_s = std::max(stray_s, std::abs(mark.time_s - marks[0].time_s - frame / timing.rate_hz));
  }
  if (stray_s > std::max(tolerance_s, 1 / timing.rate_hz)) {
    logger.warn(
        fmt::format("{} strays up to {:.3g} s from a steady rate of {:.9g} Hz, and times are off by as much",
                    label, stray_s, timing.rate_hz));
  }
}

std::vector<TimeMark> some_marks(const StoredClock<double>& times, std::int64_t count) {
  constexpr std::int64_t probes = 16;
  std::vector<TimeMark> marks;
  for (std::int64_t probe = 0; probe <= probes; ++probe)
    marks.push_back({(count - 1) * probe / probes, clock_at(times, (count - 1) * probe / probes)});
  return marks;
}

/// The least-squares slope of parallel lines, one through each run of marks.
class PeriodFit {
 public:
  void begin_run() { count_ = 0; }
  void add(const TimeMark& mark) {
    const auto frame = static_cast<double>(mark.frame);
    const double off_frames = frame - mean_frame_, off_s = mark.time_s - mean_s_, share = 1 / ++count_;
    mean_frame_ += share * off_frames;
    mean_s_ += share * off_s;
    squares_ += (1 - share) * off_frames * off_frames;
    products_ += (1 - share) * off_frames * off_s;
  }
  /// 0 if the marks do not tell.
  [[nodiscard]] double period_s() const { return products_ > 0 ? products_ / squares_ : 0; }

 private:
  double count_ = 0, mean_frame_ = 0, mean_s_ = 0, squares_ = 0, products_ = 0;
};

}  // namespace

std::vector<StoredSegment> segments_by_numbers(const StoredClock<std::int64_t>& numbers, std::int64_t frames,
                                               const OpenOptions& options) try {
  std::vector<StoredSegment> segments(1);
  if (const std::int64_t count = std::min(numbers.count, frames); count > 1) {
    const auto number_at = [&](std::int64_t frame) {
      return std::clamp(clock_at(numbers, frame), INT64_MIN / 4, INT64_MAX / 4);
    };
    const auto at = [&, first = number_at(0)](std::int64_t frame) {
      return Skipped{frame, number_at(frame) - first - frame};
    };
    find_skips(at, at(0), at(count - 1), segments);
  }
  end_segments(segments, frames);
  return segments;
} catch (const ClockFault& fault) {
  return without_clock(numbers.label, fault, frames, options);
}

SynchronisedClock synchronised_clock(const StoredClock<std::int64_t>& numbers,
                                     const StoredClock<double>& times, double nominal_hz) {
  if (numbers.count == 0) return {nominal_hz};
  const auto first_number = static_cast<double>(clock_at(numbers, 0));
  constexpr std::int64_t pieces = 32;
  // No crystal is further off, so a piece that seems to be holds a jump of the times.
  constexpr double max_error = 1e-3;
  const std::int64_t count = std::min(numbers.count, times.count);
  struct Piece {
    double frames, seconds;
    std::int64_t first = 0;
    [[nodiscard]] double rate_hz() const { return frames / seconds; }
  };
  std::vector<Piece> plausible;
  for (std::int64_t index = 0; count > 1 && index < pieces; ++index) {
    const std::int64_t first = (count - 1) * index / pieces, last = (count - 1) * (index + 1) / pieces;
    const Piece piece{
        static_cast<double>(clock_at(numbers, last)) - static_cast<double>(clock_at(numbers, first)),
        clock_at(times, last) - clock_at(times, first), first};
    if (piece.frames > 0 && std::abs(piece.rate_hz() / nominal_hz - 1) < max_error)
      plausible.push_back(piece);
  }
  if (plausible.empty()) return {nominal_hz, first_number / nominal_hz};
  // The recorder sets its times right at each sync pulse, by a frame or two. Larger steps are left out.
  std::ranges::sort(plausible, {}, &Piece::rate_hz);
  const double median_hz = plausible[plausible.size() / 2].rate_hz();
  Piece all{0, 0, count};
  for (const Piece& piece : plausible) {
    if (std::abs(piece.seconds * median_hz - piece.frames) > 3) continue;
    all = {all.frames + piece.frames, all.seconds + piece.seconds, std::min(all.first, piece.first)};
  }
  const double rate_hz = std::abs(all.seconds * nominal_hz - all.frames) < 0.5 ? nominal_hz : all.rate_hz();
  const double frames_before = static_cast<double>(clock_at(numbers, all.first)) - first_number;
  return {rate_hz, clock_at(times, all.first) - frames_before / rate_hz};
}

StoredTiming timing_by_timestamps(const StoredClock<double>& times, std::int64_t frames,
                                  const OpenOptions& options, const Logger& logger) try {
  const std::int64_t count = std::min(times.count, frames);
  if (count < 2) return {options.rate_hz, {{{0, frames}}}};
  const ClockSteps steps = scan_steps(times, count);
  StoredTiming timing{options.rate_hz > 0 ? options.rate_hz : measured_rate_hz(steps, count),
                      std::vector<StoredSegment>(1)};
  const Rate rate = Rate::from_hz(timing.rate_hz);
  for (const auto& pause : steps.pauses)
    begin_segment(timing.segments, pause.frame, rate.frames(pause.after_s - steps.first_s));
  end_segments(timing.segments, frames);
  warn_of_wander(times.label, some_marks(times, count), 0, timing, logger);
  return timing;
} catch (const ClockFault& fault) {
  return {options.rate_hz, without_clock(times.label, fault, frames, options)};
}

double MarkedClock::median_hz(std::size_t apart) const {
  std::vector<double> rates_hz;
  for (std::size_t index = apart; index < marks.size(); ++index) {
    const TimeMark &first = marks[index - apart], &last = marks[index];
    if (last.time_s > first.time_s)
      rates_hz.push_back(static_cast<double>(last.frame - first.frame) / (last.time_s - first.time_s));
  }
  // A pause makes a step slower, and never faster. No clock is off by half.
  const double rate_hz = rates_hz.empty() ? 0 : upper_median(rates_hz);
  return rate_hz > nominal_hz / 2 && rate_hz < 2 * nominal_hz ? rate_hz : nominal_hz;
}

StoredTiming timing_by_marks(const MarkedClock& clock, std::int64_t frames, const OpenOptions& options,
                             const Logger& logger) try {
  std::vector<TimeMark> after_pauses;
  PeriodFit fit;
  if (!clock.marks.empty()) fit.add(clock.marks[0]);
  double counted = 0;
  for (std::size_t index = 1; index < clock.marks.size(); ++index) {
    const TimeMark &before = clock.marks[index - 1], &mark = clock.marks[index];
    const double step = static_cast<double>(mark.frame - before.frame), step_s = mark.time_s - before.time_s,
                 excess_s = step_s - step / clock.usual_hz.value_or(clock.nominal_hz);
    if (!std::isfinite(step_s) || excess_s < -std::max(clock.tolerance_s, 0.05))
      throw ClockFault{fmt::format("goes back at frame {}", mark.frame)};
    if (excess_s > clock.tolerance_s) {
      after_pauses.push_back(mark);
      fit.begin_run();
    } else {
      counted += step;
    }
    fit.add(mark);
  }
  StoredTiming timing{options.rate_hz > 0 ? options.rate_hz : clock.nominal_hz,
                      std::vector<StoredSegment>(1)};
  const double counted_s = counted * fit.period_s();
  if (options.rate_hz == 0 && counted_s > 0 &&
      std::abs(counted_s - counted / clock.nominal_hz) >
          std::min(clock.tolerance_s, 0.5 / clock.nominal_hz)) {
    timing.rate_hz = counted / counted_s;
    if (std::abs(timing.rate_hz / clock.nominal_hz - 1) > 1e-3)
      logger.warn(fmt::format("{} shows a rate of {:.7g} Hz, which is used, and not the header's {:.7g} Hz",
                              clock.label, timing.rate_hz, clock.nominal_hz));
  }
  const Rate rate = Rate::from_hz(timing.rate_hz);
  for (const TimeMark& mark : after_pauses)
    begin_segment(timing.segments, mark.frame, rate.frames(mark.time_s - clock.marks[0].time_s));
  end_segments(timing.segments, frames);
  if (options.rate_hz == 0) warn_of_wander(clock.label, clock.marks, clock.tolerance_s, timing, logger);
  return timing;
} catch (const ClockFault& fault) {
  return {options.rate_hz, without_clock(clock.label, fault, frames, options)};
}

}  // namespace dsp
