#include "core/engine/frame_queue.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/device/transfers.h"

namespace dsp {

void check_held_frames(std::string_view cause, double frames, std::size_t channels) {
  const double bytes = frames * static_cast<double>(channels * sizeof(float));
  if (bytes > static_cast<double>(limits::held_bytes)) {
    fail(ErrorCode::settings, "{} would hold back {:.1f} GiB of {} channels, and the limit is {} GiB", cause,
         bytes / 0x1p30, channels, limits::held_bytes >> 30);
  }
}

Block FrameQueue::all() const {
  return {storage_.view(start_ * channels_, frames_ * channels_), channels_, first_frame_};
}

std::size_t FrameQueue::max_capacity() const {
  return std::min(limits::buffer_elements, stream_.device().limits().allocation_bytes / sizeof(float)) /
         channels_;
}

void FrameQueue::move_to(const Buffer<float>& storage) {
  copy(stream_, all().samples, storage);
  storage_ = storage;
  start_ = 0;
}

void FrameQueue::reserve(std::size_t frames) {
  if (frames > capacity()) move_to({stream_.device(), frames * channels_});
}

Block FrameQueue::extend(std::int64_t first_frame, std::size_t frames) {
  if (empty()) {
    start_ = 0;
    first_frame_ = first_frame;
  }
  const std::size_t needed = frames_ + frames;
  if (start_ + needed > capacity()) {
    // Move the frames to the front if source and destination do not overlap. Otherwise grow, with room for a
    // second copy of them, so that the move works next time.
    if (needed <= capacity() && start_ >= frames_) {
      copy(stream_, all().samples, storage_);
      start_ = 0;
    } else {
      reserve(std::max({std::min(needed + frames_ + needed / 8, max_capacity()), needed, capacity() + 1}));
    }
  }
  frames_ = needed;
  return all().last(frames);
}

void FrameQueue::append(const Block& block) {
  copy(stream_, block.samples, extend(block.first_frame, block.frames()).samples);
}

void FrameQueue::keep_last(std::size_t frames) {
  const std::size_t dropped = frames_ - std::min(frames, frames_);
  start_ += dropped;
  frames_ -= dropped;
  first_frame_ += static_cast<std::int64_t>(dropped);
}

}  // namespace dsp
