// The interface of a source of blocks: a recording, a file that grows, or the network.
#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

#include "core/base/logger.h"
#include "core/device/buffer.h"
#include "core/io/recording.h"
#include "core/signal/events.h"

namespace dsp {

struct SourceContext {
  Device& device;
  Logger logger;
  /// The maximum number of frames in a block. With 0, the device decides.
  std::int64_t block_frames = 0;
  bool is_live = false;

  /// Throws if the user's choice is beyond the limit.
  [[nodiscard]] std::int64_t block_frames_for(const Signal& signal) const;
};

/// Not thread-safe.
class Source {
 public:
  struct Chunk {
    /// In pinned memory.
    Bytes bytes;
    std::int64_t first_frame = 0, end_frame = 0;
    /// How long ago the first frame was sampled, where the sender says so.
    std::optional<double> age_s;
    /// From a source of events: their packed records, in place of `bytes`.
    std::vector<std::byte> records;
  };

  struct Traits {
    /// Describes the samples as the source delivers them.
    Signal signal;
    SampleFormat format = SampleFormat::f32;
    /// The range of frames that the source can give. Its end is INT64_MAX while unknown.
    FrameSpan frames{0, INT64_MAX};
    /// How many frames a live source collects before it delivers a block.
    std::int64_t block_frames = 1;
    /// How many of `frames` were recorded, leaving out gaps. Valid only if their end is known.
    std::int64_t recorded_frames = 0;
    /// Its fields are empty unless the source gives events, which then refer to `signal`.
    EventKind events;

    [[nodiscard]] bool is_open_ended() const { return frames.end == INT64_MAX; }
    /// The length, channel count and rate, as a sentence.
    [[nodiscard]] std::string summary() const;
  };

  virtual ~Source() = default;
  [[nodiscard]] const Traits& traits() const { return traits_; }

  /// Waits for a block. Empty at the end, or once a stop is requested.
  virtual std::optional<Chunk> next(const std::stop_token& stop) = 0;
  /// How many frames have arrived and have not been taken yet.
  [[nodiscard]] virtual std::int64_t waiting_frames() = 0;
  /// Drops this many of the waiting frames.
  virtual void skip(std::int64_t frames) = 0;
  /// Only for a source whose end is known.
  virtual void seek(FrameSpan /*frames*/) {}
  /// Warns of problems counted since the last call, such as lost frames.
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
