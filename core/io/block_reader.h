// Reads a recording block by block into pinned memory, using a device's host threads.
//
// For a GPU, a background thread reads a few blocks ahead, so that reading overlaps with uploads and
// launches. For the CPU, each block is read on demand, so that it is still in cache when it is used.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "core/device/pool.h"
#include "core/io/recording.h"

namespace dsp {

/// Not thread-safe.
class BlockReader {
 public:
  struct Settings {
    std::int64_t block_frames = 1;
    bool reads_ahead = false;
  };

  struct Stored {
    Bytes bytes;
    std::int64_t first_frame = 0, end_frame = 0;
  };

  /// Whether blocks of that size are worth a thread that reads ahead.
  static bool gains_by_reading_ahead(const Device& device, std::size_t block_bytes);

  BlockReader(Device& device, std::shared_ptr<const Recording> recording, Selection selection,
              Settings settings);

  /// Continues with the frames [first_frame, end_frame), as far as the recording has them. Gaps are skipped,
  /// and no block spans a gap.
  void seek(std::int64_t first_frame, std::int64_t end_frame);
  /// Continues with these spans alone. They are in order, and each lies within a segment.
  void seek(std::vector<FrameSpan> spans);
  /// Switches to a longer version of the same recording. Call `seek` afterwards.
  void extend(std::shared_ptr<const Recording> recording);
  [[nodiscard]] std::int64_t next_frame() const { return next_frame_; }
  [[nodiscard]] std::int64_t end_frame() const { return end_frame_; }
  [[nodiscard]] bool is_at_end() const { return next_frame_ >= end_frame_; }
  /// The next block; there must be one. An error from reading ahead is thrown when its block is due.
  Stored next();

 private:
  /// The frames from `frame` on of the first segment that ends after `frame`. Empty at the end of the
  /// recording.
  [[nodiscard]] FrameSpan rest_of_run(std::int64_t frame) const;
  Stored read(std::int64_t first_frame);
  void read_ahead(const std::stop_token& stop, std::int64_t first_frame);

  std::shared_ptr<Device> device_;
  std::shared_ptr<const Recording> recording_;
  std::vector<FrameSpan> runs_;
  Selection selection_;
  Settings settings_;
  Pool pool_;
  std::int64_t next_frame_ = 0, end_frame_;

  std::mutex lock_;
  std::condition_variable_any changed_;
  std::deque<Stored> ready_;
  std::exception_ptr failure_;
  /// Declared last, so that the thread is joined before the members that it uses are destroyed.
  std::jthread ahead_;
};

}  // namespace dsp
