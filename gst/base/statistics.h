// The counts behind an element's property `statistics`, since the element started.
#pragma once

#include <atomic>
#include <cstdint>

#include "gst/dsp/owned.h"

namespace dsp::gst {

/// Any thread may use it.
class Statistics {
 public:
  void count_block(std::int64_t frames) {
    ++blocks_;
    frames_ += frames;
  }
  void count_gap(std::int64_t missing_frames) {
    ++gaps_;
    missing_frames_ += std::max<std::int64_t>(missing_frames, 0);
  }
  void count_bridged(std::int64_t frames) { bridged_frames_ += frames; }
  void set_lag(double seconds) { lag_s_ = std::max(seconds, 0.0); }
  void reset() {
    blocks_ = frames_ = gaps_ = missing_frames_ = bridged_frames_ = 0;
    lag_s_ = 0;
  }

  [[nodiscard]] Owned<GstStructure> structure() const {
    return own(gst_structure_new("dsp-statistics", "blocks", G_TYPE_UINT64, blocks_.load(),  //
                                 "frames", G_TYPE_UINT64, frames_.load(), "gaps", G_TYPE_UINT64, gaps_.load(),
                                 "missing-frames", G_TYPE_UINT64, missing_frames_.load(),  //
                                 "bridged-frames", G_TYPE_UINT64, bridged_frames_.load(),  //
                                 "lag", G_TYPE_DOUBLE, lag_s_.load(), nullptr));
  }

 private:
  std::atomic<guint64> blocks_ = 0, frames_ = 0, gaps_ = 0, missing_frames_ = 0, bridged_frames_ = 0;
  std::atomic<double> lag_s_ = 0;
};

}  // namespace dsp::gst
