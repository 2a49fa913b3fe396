// What a live source does when processing falls behind it.
#pragma once

#include "core/base/logger.h"
#include "core/signal/rate.h"

namespace dsp {

struct LagSettings {
  /// The values are public as a GStreamer enumeration.
  enum class Policy { block, drop };
  Policy when_late = Policy::block;
  double max_lag_s = 1;
};

class LagWatch {
 public:
  LagWatch(const LagSettings& settings, Rate rate, Logger logger)
      : settings_(settings), rate_(rate), logger_(std::move(logger)) {}

  /// Returns how many of the waiting frames to drop, and tells the user of the lag.
  std::int64_t judge(std::int64_t waiting_frames);

 private:
  LagSettings settings_;
  Rate rate_;
  Logger logger_;
  std::int64_t dropped_ = 0;
  /// The lag at the last warning; 0 once processing has caught up.
  double warned_s_ = 0;
};

}  // namespace dsp
