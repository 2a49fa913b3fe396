// Prints the progress of a long run in gst-launch-1.0 on standard error.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/io/recording.h"

namespace dsp::gst {

class Progress {
 public:
  Progress(std::string element_name, Rate rate, FrameSpan frames);
  /// Notes the current frame, and prints a line if one is due. The interval grows from 2 s to 60 s.
  void reach(std::int64_t frame);

 private:
  using Clock = std::chrono::steady_clock;

  std::string element_name_;
  Rate rate_;
  FrameSpan frames_;
  std::optional<Clock::time_point> start_;
  double due_s_ = 2;
};

}  // namespace dsp::gst
