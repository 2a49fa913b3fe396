// Takes the frames of an LSL inlet as they arrive, and keeps them until they are wanted.
//
// liblsl's own queue would lose them silently: all of them when the sender closes, and the oldest when it is
// full.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/io/live/lsl_library.h"

namespace dsp::lsl {

class InletQueue {
 public:
  struct Frame {
    std::vector<std::byte> bytes;
    /// On the sender's clock, and what turns that into this machine's.
    double stamp_s = 0, clock_offset_s = 0;
    /// How many frames just before this one were dropped, since the queue was full.
    std::int64_t dropped = 0;
  };

  /// The inlet's stream must be open. With `compares_clocks`, the clocks must have been compared once.
  InletQueue(Owned<Inlet> inlet, std::size_t frame_bytes, std::int64_t max_frames, bool compares_clocks);

  /// The oldest frame. Empty if none comes in time.
  std::optional<Frame> take(double timeout_s);
  [[nodiscard]] std::int64_t size() const;
  /// Whether the sender is gone, and all its frames have been taken.
  [[nodiscard]] bool has_ended() const;

 private:
  void receive(const std::stop_token& stop, std::size_t frame_bytes, std::int64_t max_frames,
               bool compares_clocks);

  Owned<Inlet> inlet_;
  mutable std::mutex lock_;
  std::condition_variable changed_;
  std::deque<Frame> frames_;
  std::int64_t dropped_ = 0;
  bool is_lost_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace dsp::lsl
