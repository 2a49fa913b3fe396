#include "core/scope/scope.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace dsp {
namespace {

constexpr double live_hop_s = 0.04;
constexpr std::size_t max_waiting_bytes = std::size_t{256} << 20;

std::int64_t at_least_a_frame(const char* property, double seconds, Rate rate) {
  if (rate.frames(seconds) < 1)
    fail(ErrorCode::settings, "{}={} is shorter than a frame ({} s)", property, seconds, rate.seconds(1));
  return rate.frames(seconds);
}

}  // namespace

Scope::Scope(const OpContext& context, const Settings& settings)
    : settings_(settings),
      logger_(context.logger),
      rate_(context.input.rate),
      canvas_(settings.width, settings.height),
      plot_(plot_box(settings.width, settings.height)),
      window_frames_(at_least_a_frame("window", settings.window_s, rate_)),
      hop_frames_(settings.hop_s > 0 ? at_least_a_frame("hop", settings.hop_s, rate_)
                  : context.is_live  ? std::clamp<std::int64_t>(rate_.frames(live_hop_s), 1, window_frames_)
                                     : window_frames_),
      column_frames_(std::max<std::int64_t>(window_frames_ / plot_.width, 1)),
      lanes_(context, settings, column_frames_, plot_.height) {}

void Scope::process(const Block& block) {
  if (block.first_frame < signal_end_ || has_ended_) reset();
  if (!start_) start_ = next_frame_ = block.first_frame;
  signal_end_ = block.end_frame();
  lanes_.process(block, columns_);
}

void Scope::end_segment(bool is_last) {
  lanes_.reset();
  has_ended_ = is_last;
  if (is_last && columns_.empty() && next_frame_ == start_.value_or(next_frame_))
    logger_.warn("the signal was too short for a picture; shorten window or segment");
}

void Scope::reset() {
  lanes_.reset();
  columns_.clear();
  start_.reset();
  next_frame_ = signal_end_ = 0;
  has_ended_ = false;
}

std::vector<Extent> Scope::extents_from(std::int64_t first_frame) const {
  const std::size_t lanes = lanes_.size();
  std::vector extents(plot_.width * lanes, Extent{INFINITY, -INFINITY});
  const double pixels_per_frame = plot_.width / static_cast<double>(window_frames_);
  const auto x_of = [&](std::int64_t frame) {
    return static_cast<std::int64_t>(
        std::floor(static_cast<double>(frame - first_frame) * pixels_per_frame + 1e-6));
  };
  for (auto column = columns_.begin(); column != columns_.end() && x_of(column->first_frame) < plot_.width;
       ++column) {
    // A column that begins before the picture still has frames in it.
    const std::int64_t left = std::max<std::int64_t>(x_of(column->first_frame), 0);
    const std::int64_t right = std::max(left + 1, x_of(column->first_frame + column_frames_));
    // Where a frame is wider than a pixel, the trace is interpolated linearly to the next frame.
    // A count holds for its whole bin.
    const auto after = std::next(column);
    const bool slopes = lanes_.view() == View::traces && column->quantity != Quantity::amount &&
                        column_frames_ == 1 && after != columns_.end() &&
                        after->first_frame == column->first_frame + 1;
    for (std::int64_t x = left; x < std::min<std::int64_t>(right, plot_.width); ++x) {
      const float share = static_cast<float>(x - left) / static_cast<float>(right - left);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        Extent here = column->lanes[lane];
        if (slopes)
          here = {std::lerp(here.minimum, after->lanes[lane].minimum, share),
                  std::lerp(here.maximum, after->lanes[lane].maximum, share)};
        Extent& pixel = extents[x * lanes + lane];
        pixel = {std::min(pixel.minimum, here.minimum), std::max(pixel.maximum, here.maximum)};
      }
    }
  }
  return extents;
}

std::optional<Scope::Picture> Scope::next(std::deque<Sighting>& events, double events_until_s) {
  if (!start_) return std::nullopt;
  const auto forget_before = [&](std::int64_t frame) {
    while (!columns_.empty() && columns_.front().first_frame + column_frames_ <= frame) columns_.pop_front();
    while (!events.empty() && events.front().time_s < rate_.seconds(frame)) events.pop_front();
  };
  forget_before(next_frame_ + hop_frames_ - window_frames_);
  // Skip over a gap in the signal instead of drawing empty pictures.
  if (!columns_.empty() && columns_.front().first_frame >= next_frame_ + hop_frames_)
    next_frame_ += (columns_.front().first_frame - next_frame_) / hop_frames_ * hop_frames_;
  const std::int64_t end = next_frame_ + hop_frames_, first = end - window_frames_;
  forget_before(first);

  const bool has_signal =
      !columns_.empty() &&
      (has_ended_ ? next_frame_ < signal_end_ : columns_.back().first_frame + column_frames_ >= end);
  const bool may_wait = columns_.size() * lanes_.size() * sizeof(Extent) < max_waiting_bytes;
  if (!has_signal || (events_until_s < rate_.seconds(end) && may_wait)) return std::nullopt;

  const auto beyond =
      std::ranges::lower_bound(std::next(columns_.begin()), columns_.end(), end, {}, &Column::first_frame);
  Scene scene{lanes_,
              lanes_.view(),
              std::prev(beyond)->quantity,
              rate_.seconds(first),
              rate_.seconds(window_frames_),
              extents_from(first)};
  for (auto event = events.begin(); event != events.end() && event->time_s < rate_.seconds(end); ++event)
    scene.marks.push_back({event->time_s, lanes_.lane_of(event->channel)});
  if (scene.view != View::spectrogram && scene.quantity == Quantity::waveform) scene.centre();
  const bool is_chosen = settings_.scale && (*settings_.scale > 0 || settings_.view == View::spectrogram);
  if (!is_chosen && (!fitted_scale_ || first < *start_ + hop_frames_)) fitted_scale_ = scene.fitting_scale();
  scene.scale = is_chosen ? *settings_.scale : *fitted_scale_;
  paint(scene, canvas_);
  return Picture{canvas_.pixels(), std::exchange(next_frame_, end), end};
}

}  // namespace dsp
