#include "core/io/live/lag_watch.h"

#include <fmt/format.h>

#include <utility>

namespace dsp {

std::int64_t LagWatch::judge(std::int64_t waiting_frames) {
  const double lag_s = rate_.seconds(waiting_frames);
  if (lag_s <= settings_.max_lag_s || waiting_frames <= 1) {
    if (lag_s <= settings_.max_lag_s / 2 && std::exchange(warned_s_, 0) > 0)
      logger_.inform("processing has caught up");
    return 0;
  }
  if (settings_.when_late == LagSettings::Policy::drop) {
    dropped_ += waiting_frames;
    logger_.warn_of_loss(
        fmt::format("{} frames were dropped so far, {} of them now, since processing was {:.3f} s behind",
                    dropped_, waiting_frames, lag_s));
    return waiting_frames;
  }
  if (lag_s > 2 * warned_s_) {
    warned_s_ = lag_s;
    logger_.warn(fmt::format("processing is {:.3f} s behind; the frames wait, unless when-late=drop", lag_s));
  }
  return 0;
}

}  // namespace dsp
