// Finds the stretches of a calibration that would spoil what is learned from it.
//
// It judges pieces of 50 ms. One is flat if nine channels in ten move by less than a hundredth of a count, as
// after zeros or in saturation. One is odd if its power is over 4 times, or under a quarter of, the median of
// those not flat.
#pragma once

#include <vector>

#include "core/engine/op.h"
#include "core/primitives/flat_watch.h"
#include "core/primitives/reduce.h"

namespace dsp {

class CalibrationFilter {
 public:
  /// Without `drops_odd` it drops only what is flat.
  CalibrationFilter(const OpContext& context, std::size_t wanted_frames, bool drops_odd);

  /// Judges the whole pieces that have come since the last call, and returns the flat frames of all so far.
  std::size_t count_flat(const Block& frames);
  /// The frames to learn from, with a warning if those are not all. If none is sound, all are.
  Block clean_frames(const Block& frames);
  void reset() { powers_.clear(); }

 private:
  OpContext context_;
  std::size_t piece_;
  bool drops_odd_;
  std::vector<std::size_t> watched_;
  Reducer reducer_;
  /// 0 for a flat piece.
  std::vector<double> powers_;
};

}  // namespace dsp
