// Tells whoever waits for a long run in gst-launch-1.0 how far it is.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/io/recording.h"

namespace dsp::gst {

class Progress {
 public:
  Progress(std::string element_name, Rate rate, FrameSpan frames);
  /// Prints a line when one is due: after two seconds, and then ever more rarely.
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
