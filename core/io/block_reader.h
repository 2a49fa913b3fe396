// Reads a recording block by block into pinned memory, on all of a device's host threads.
//
// For a GPU a thread stays a few blocks ahead, so that reading overlaps with uploads, launches and whatever
// else the caller does. For the CPU each block is read when it is wanted, and is still in cache when it is
// used.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "core/device/pool.h"
#include "core/io/recording.h"

namespace dsp {

/// One thread at a time uses it.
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

  /// Goes on with the frames from `first_frame` to before `end_frame`, as far as the recording has them.
  /// Its gaps are skipped, and no block spans one.
  void seek(std::int64_t first_frame, std::int64_t end_frame);
  /// Goes on in a longer version of the same recording. A `seek` must follow.
  void extend(std::shared_ptr<const Recording> recording);
  [[nodiscard]] std::int64_t next_frame() const { return next_frame_; }
  [[nodiscard]] std::int64_t end_frame() const { return end_frame_; }
  [[nodiscard]] bool is_at_end() const { return next_frame_ >= end_frame_; }
  /// Not at the end. A failure to read is thrown when its block's turn comes.
  Stored next();

 private:
  /// What is left of the first run that ends after that frame; at the end, nothing.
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
  /// Last, so that it ends before all that it uses.
  std::jthread ahead_;
};

}  // namespace dsp
