// A queue of consecutive frames that an op holds back, contiguous in device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/device/stream.h"
#include "core/signal/block.h"

namespace dsp {

/// Throws if holding that many frames would exceed `limits::held_bytes`. `cause` is the setting to name in
/// the error, such as "calibration=600".
void check_held_frames(std::string_view cause, double frames, std::size_t channels);

/// The blocks that it returns are views of its storage, valid until frames are next added. Do not output
/// them, unless the queue has moved to other storage.
class FrameQueue {
 public:
  FrameQueue(Stream& stream, std::size_t channels) : stream_(stream), channels_(channels) {}

  [[nodiscard]] Block all() const;
  [[nodiscard]] std::size_t frames() const { return frames_; }
  [[nodiscard]] bool empty() const { return frames_ == 0; }
  /// How many frames fit into the storage.
  [[nodiscard]] std::size_t capacity() const { return storage_.size() / channels_; }
  /// How many frames fit into the device's largest buffer.
  [[nodiscard]] std::size_t max_capacity() const;

  /// Copies the frames to the start of `storage`, and lets go of the old storage.
  void move_to(const Buffer<float>& storage);
  /// Makes room for that many frames in total, with one allocation.
  void reserve(std::size_t frames);
  /// Adds uninitialised frames at the end, and returns them. `first_frame` is used only if the queue is
  /// empty.
  Block extend(std::int64_t first_frame, std::size_t frames);
  void append(const Block& block);
  /// Drops all but the last `frames`.
  void keep_last(std::size_t frames);
  void clear() { keep_last(0); }

 private:
  Stream& stream_;
  std::size_t channels_;
  Buffer<float> storage_;
  std::size_t start_ = 0, frames_ = 0;
  std::int64_t first_frame_ = 0;
};

}  // namespace dsp
