// Puts the progress of a long run into words.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/base/logger.h"
#include "core/io/recording.h"

namespace dsp {

class Progress {
 public:
  Progress(Rate rate, FrameSpan frames, Logger::Listener show);
  /// Notes the current frame, and shows a line if one is due. The interval grows from 2 s to 60 s.
  void reach(std::int64_t frame);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double first_due_s = 2;

  Rate rate_;
  FrameSpan frames_;
  Logger::Listener show_;
  /// The speed is measured from this time and frame.
  std::optional<Clock::time_point> start_;
  std::int64_t start_frame_ = 0;
  Clock::time_point last_;
  bool has_waited_ = false;
  double due_s_ = first_due_s;
};

}  // namespace dsp
