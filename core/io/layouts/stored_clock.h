// Finds the pauses and the true rate of a recording from the sample numbers or timestamps beside its frames.
//
// A clock that goes back, or that cannot be followed for another reason, gives no true times and is an error.
// If the user has set `rate`, the frames are then taken to be consecutive.
#pragma once

#include <functional>

#include "core/io/layouts/segments.h"
#include "core/io/open_recording.h"

namespace dsp {

/// A value for each of the first `count` stored frames. Any later frames follow them without a gap.
template <class Value>
struct StoredClock {
  /// Names the values in messages.
  std::string label;
  std::int64_t count = 0;
  /// Fills the span with the values from a stored frame on.
  std::function<void(std::int64_t, std::span<Value>)> read;
};

/// The segments of `frames` stored frames. It reads only a few numbers for each gap.
std::vector<StoredSegment> segments_by_numbers(const StoredClock<std::int64_t>& numbers, std::int64_t frames,
                                               const OpenOptions& options);

struct SynchronisedClock {
  /// It is the nominal rate if that fits the times within half a frame.
  double rate_hz;
  /// The time of the first frame. Without usable times, it is its sample number at the nominal rate.
  std::optional<double> start_s;
};

/// For a recorder that stores both sample numbers and their times on a common clock. Times from before it had
/// found the common clock are ignored.
SynchronisedClock synchronised_clock(const StoredClock<std::int64_t>& numbers,
                                     const StoredClock<double>& times, double nominal_hz);

struct StoredTiming {
  /// 0 if the timestamps do not give it, and the user has not either.
  double rate_hz = 0;
  std::vector<StoredSegment> segments;
};

/// The rate and the segments of `frames` stored frames, from all their times in seconds.
StoredTiming timing_by_timestamps(const StoredClock<double>& times, std::int64_t frames,
                                  const OpenOptions& options, const Logger& logger);

/// The time of one stored frame, such as the first of a record.
struct TimeMark {
  std::int64_t frame;
  double time_s;
};

struct MarkedClock {
  /// Names the times in messages.
  std::string label;
  /// Their frames ascend from 0.
  std::vector<TimeMark> marks;
  double nominal_hz;
  /// A step between two marks is a pause if it is too long by more than this.
  double tolerance_s;
  /// The rate at which the steps are expected, if that is not the nominal one.
  std::optional<double> usual_hz;

  /// The median rate from a mark to the one `apart` later, or the nominal rate if there are none.
  [[nodiscard]] double median_hz(std::size_t apart = 1) const;
};

/// A pause is taken to lie just before the later of its two marks. The rate is the nominal one if that fits
/// the times within half a frame, and otherwise the one that fits them best between the pauses.
StoredTiming timing_by_marks(const MarkedClock& clock, std::int64_t frames, const OpenOptions& options,
                             const Logger& logger);

}  // namespace dsp
