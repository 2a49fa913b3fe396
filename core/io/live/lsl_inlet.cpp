#include "core/io/live/lsl_inlet.h"

#include <utility>

namespace dsp::lsl {

InletQueue::InletQueue(Owned<Inlet> inlet, std::size_t frame_bytes, std::int64_t max_frames,
                       bool compares_clocks)
    : inlet_(std::move(inlet)), thread_([=, this](const std::stop_token& stop) {
        std::exception_ptr failure;
        try {
          receive(stop, frame_bytes, max_frames, compares_clocks);
        } catch (...) {
          failure = std::current_exception();
        }
        const std::scoped_lock lock(lock_);
        failure_ = failure;
        is_lost_ = true;
        changed_.notify_one();
      }) {}

void InletQueue::receive(const std::stop_token& stop, std::size_t frame_bytes, std::int64_t max_frames,
                         bool compares_clocks) {
  constexpr double patience_s = 0.05;
  std::vector<std::byte> bytes(frame_bytes);
  double offset_s = 0;
  for (int error = 0; !stop.stop_requested() && (error == 0 || error == timed_out);) {
    const double stamp_s =
        api().pull_sample_v(inlet_.get(), bytes.data(), static_cast<int>(frame_bytes), patience_s, &error);
    if (error != 0 || stamp_s == 0) continue;
    if (compares_clocks) offset_s = clock_offset_s(inlet_.get(), offset_s);
    {
      const std::scoped_lock lock(lock_);
      frames_.push_back({bytes, stamp_s, offset_s});
      if (std::ssize(frames_) > max_frames) {
        frames_.pop_front();
        ++dropped_;
      }
    }
    changed_.notify_one();
  }
}

std::optional<InletQueue::Frame> InletQueue::take(double timeout_s) {
  std::unique_lock lock(lock_);
  if (timeout_s > 0)
    changed_.wait_for(lock, std::chrono::duration<double>(timeout_s),
                      [&] { return !frames_.empty() || is_lost_; });
  if (failure_) std::rethrow_exception(failure_);
  if (frames_.empty()) return std::nullopt;
  Frame frame = std::move(frames_.front());
  frames_.pop_front();
  frame.dropped = std::exchange(dropped_, 0);
  return frame;
}

std::int64_t InletQueue::size() const {
  const std::scoped_lock lock(lock_);
  return std::ssize(frames_);
}

bool InletQueue::has_ended() const {
  const std::scoped_lock lock(lock_);
  return is_lost_ && frames_.empty();
}

}  // namespace dsp::lsl
