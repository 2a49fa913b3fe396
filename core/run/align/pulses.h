// The pulses of a sync line, on the clock of the stream that recorded them.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "core/signal/frame_span.h"
#include "core/signal/rate.h"

namespace dsp {

/// The first frame that has the new level.
struct SyncEdge {
  std::int64_t frame;
  bool rises;
};

struct SyncPulse {
  /// Of the rising edge, which is taken to lie midway between the last low frame and the first high one.
  double time_s;
  /// Both are NaN where a pause or an end of the recording hides them.
  double width_s = NAN, since_previous_s = NAN;
};

struct PulseTrain {
  /// Names the line in messages: "bit 6 of SY0".
  std::string line;
  std::vector<SyncPulse> pulses;
  /// The duration of a frame.
  double frame_s = 0;
  /// The frames that were recorded.
  Spans segments;
  /// As the header gives it, or NaN.
  double stated_period_s = NAN;

  /// The median time from a pulse to the next. If only a few were recorded in a row, it is the stated period,
  /// if any.
  [[nodiscard]] double interval_s() const;
  /// Whether that time was recorded, and lies between the first pulse and the last.
  [[nodiscard]] bool covers(double time_s) const;
  /// Whether most pulses follow each other by a multiple of that time, or there are too few to tell.
  [[nodiscard]] bool is_periodic() const;
};

/// Leaves out glitches, and takes an edge that bounces for one. `segments` are the frames that were recorded.
PulseTrain pulses_of(std::string line, std::span<const SyncEdge> edges, const Spans& segments, Rate rate);

}  // namespace dsp
