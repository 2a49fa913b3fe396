#include "core/engine/windows.h"

#include <algorithm>
#include <limits>

#include "core/base/error.h"

namespace dsp {
namespace {

constexpr std::int64_t longest_window = std::numeric_limits<std::int32_t>::max();

std::size_t length_in_frames(std::string_view property, double seconds, Rate rate) {
  const std::int64_t frames = seconds > 0 ? rate.frames(seconds) : 0;
  if (frames < 1)
    fail(ErrorCode::settings, "{}={} is shorter than one frame ({} s)", property, seconds, rate.seconds(1));
  const std::int64_t max_frames = std::min(longest_window, rate.whole_frames(longest_window));
  if (frames > max_frames)
    fail(ErrorCode::settings, "{}={} is longer than the limit of {} s", property, seconds,
         rate.seconds(max_frames));
  return frames;
}

}  // namespace

WindowGrid::WindowGrid(Rate input, const WindowSettings& settings)
    : window(length_in_frames("window", settings.window_s, input)),
      hop(settings.hop_s == 0 ? window : length_in_frames("hop", settings.hop_s, input)),
      rate(input.times({1, static_cast<std::int64_t>(hop)})) {}

std::int64_t WindowGrid::first_from(std::int64_t frame) const {
  return frame <= 0 ? 0 : (frame - 1) / static_cast<std::int64_t>(hop) + 1;
}

Windows::Windows(Stream& stream, Rate rate, std::size_t channels, const WindowSettings& settings)
    : grid_(rate, settings), first_overlap_(stream, channels), second_overlap_(stream, channels) {
  // An overlap holds all windows that start before a block. Together they span up to twice a window's length.
  check_held_frames(fmt::format("window={}", settings.window_s),
                    static_cast<double>(grid_.window + (grid_.hop < grid_.window ? grid_.window : 0)),
                    channels);
}

Windows::Span Windows::part(const Span& span, std::size_t skip, std::size_t count) const {
  return {span.frames.part(skip * grid_.hop, grid_.frames_of(count)),
          span.first + static_cast<std::int64_t>(skip), count};
}

void Windows::take(const Block& frames, Ready& ready) {
  const std::int64_t end = grid_.first_unfinished(frames.end_frame());
  if (end <= *next_) return;
  const auto count = static_cast<std::size_t>(end - *next_);
  ready.spans.push_back(
      {frames.part(grid_.start_of(*next_) - frames.first_frame, grid_.frames_of(count)), *next_, count});
  ready.count += count;
  next_ = end;
}

Windows::Ready Windows::push(const Block& block) {
  if (!next_) next_ = grid_.first_from(block.first_frame);
  Ready ready{.first = *next_};
  if (const std::int64_t held = block.first_frame - grid_.start_of(*next_); held > 0) {
    const std::int64_t last_start = grid_.start_of(grid_.first_from(block.first_frame) - 1);
    const auto missing = grid_.window - static_cast<std::size_t>(block.first_frame - last_start);
    // Copying a small block whole costs less than a second launch and a second copy.
    constexpr std::size_t small_samples = 16384;
    const bool is_copied = block.frames() <= missing || block.samples.size() <= small_samples;
    overlap_->keep_last(held);
    overlap_->append(is_copied ? block : block.first(missing));
    take(overlap_->all(), ready);
    if (is_copied) return ready;
    overlap_ = overlap_ == &first_overlap_ ? &second_overlap_ : &first_overlap_;
  }
  take(block, ready);
  overlap_->clear();
  if (const std::int64_t rest = block.end_frame() - grid_.start_of(*next_); rest > 0)
    overlap_->append(block.last(rest));
  return ready;
}

}  // namespace dsp
