#include "core/run/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace dsp {
namespace {

std::string clock_time(double seconds) {
  const long long whole = std::llround(std::min(seconds, 1e15));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(Rate rate, FrameSpan frames, Logger::Listener show)
    : rate_(rate), frames_(frames), show_(std::move(show)) {}

void Progress::reach(std::int64_t frame) {
  const Clock::time_point now = Clock::now();
  // The first long wait is a stage that learns from the whole recording, which says nothing of the time left.
  const bool has_learned =
      start_ && now - last_ > std::chrono::seconds(1) && !std::exchange(has_waited_, true);
  last_ = now;
  if (!start_ || has_learned) {
    start_ = now;
    start_frame_ = frame;
    due_s_ = first_due_s;
  }
  const double taken_s = std::chrono::duration<double>(now - *start_).count();
  if (taken_s < due_s_ || frame <= start_frame_) return;
  due_s_ = taken_s + std::clamp(taken_s / 4, 2.0, 60.0);
  const double done_s = rate_.seconds(frame - frames_.first), left_s = rate_.seconds(frames_.end - frame),
               speed = rate_.seconds(frame - start_frame_) / taken_s;
  show_(fmt::format("{} of {} ({:.0f}%), {:.1f} times real time, {} left", clock_time(rate_.seconds(frame)),
                    clock_time(rate_.seconds(frames_.end)), std::floor(100 * done_s / (done_s + left_s)),
                    speed, clock_time(left_s / speed)));
}

}  // namespace dsp
