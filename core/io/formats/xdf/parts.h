// The time axis of a signal in an XDF file. A stream has one rate, so a signal whose rate is another after a
// pause, as when its sender has restarted, falls into parts. So does one whose rate wanders.
#pragma once

#include "core/io/formats/xdf/clock.h"

namespace dsp::xdf {

/// Chunks that are decoded together.
struct ChunkGroup {
  FrameSpan frames;
  std::vector<SampleChunk> chunks;
};

struct Part {
  /// The rate and the segments. Their stored frames count from the part's first.
  [[nodiscard]] StoredTiming timing(const OpenOptions& options, const Logger& logger) const {
    return timing_by_marks(clock, stored.end - stored.first, options, logger);
  }

  /// Its frames among those of the whole stream.
  FrameSpan stored;
  /// Its marks count from the part's first frame.
  MarkedClock clock;
};

struct SignalIndex {
  /// Reads all of the stream's time stamps.
  SignalIndex(const InputFile& file, const StreamContents& stream);

  /// The name by which a part is chosen.
  [[nodiscard]] std::string name_of(const std::string& stream_name, std::size_t part) const;

  std::vector<ChunkGroup> groups;
  /// There is at least one.
  std::vector<Part> parts;
  /// If there are several: all frames at one rate.
  std::optional<Part> whole;
};

/// Finds the frame that was sampled at a time. It follows the stamps, and so stays right where the rate
/// wanders.
class FrameFinder {
 public:
  explicit FrameFinder(const Part& part);

  [[nodiscard]] std::int64_t frame_at(double time_s) const;

 private:
  double rate_hz_;
  /// With frames on the time axis, which has the gaps.
  std::vector<TimeMark> marks_;
};

}  // namespace dsp::xdf
