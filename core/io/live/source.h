// Where a source's blocks come from: a recording, a file that grows, or the network.
#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

#include "core/base/logger.h"
#include "core/device/buffer.h"
#include "core/io/recording.h"

namespace dsp {

struct SourceContext {
  Device& device;
  Logger logger;
  /// The most frames of a block; 0 for what suits the device.
  std::int64_t block_frames = 0;
  bool is_live = false;

  /// Throws if the user's choice is beyond the limit.
  [[nodiscard]] std::int64_t block_frames_for(const Signal& signal) const;
};

/// One thread at a time uses it.
class Source {
 public:
  struct Chunk {
    /// In pinned memory.
    Bytes bytes;
    std::int64_t first_frame = 0, end_frame = 0;
    /// How long ago the first frame was sampled, where the sender says so.
    std::optional<double> age_s;
  };

  struct Traits {
    /// Of the samples as they come.
    Signal signal;
    SampleFormat format = SampleFormat::f32;
    /// The frames that it can give. They end at INT64_MAX if that is not known yet.
    FrameSpan frames{0, INT64_MAX};
    /// How many frames a live block gathers before it leaves.
    std::int64_t block_frames = 1;
    /// How many of `frames` lie in no gap, if their end is known.
    std::int64_t recorded_frames = 0;

    [[nodiscard]] bool is_open_ended() const { return frames.end == INT64_MAX; }
  };

  virtual ~Source() = default;
  [[nodiscard]] const Traits& traits() const { return traits_; }

  /// Waits for a block. Empty at the end, or once a stop is requested.
  virtual std::optional<Chunk> next(const std::stop_token& stop) = 0;
  /// The frames that are there, and not yet taken.
  [[nodiscard]] virtual std::int64_t waiting_frames() = 0;
  /// Drops some of those.
  virtual void skip(std::int64_t frames) = 0;
  /// Only if it is not open-ended.
  virtual void seek(FrameSpan /*frames*/) {}
  /// Warns of what was counted since the last call.
  virtual void report() {}

 protected:
  Traits traits_;
};

/// The time since something last happened.
class Stopwatch {
 public:
  void restart() { start_ = Clock::now(); }
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace dsp
