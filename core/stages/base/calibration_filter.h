// Removes flat stretches and artefacts from the frames of a calibration.
//
// It cuts the frames into pieces of 50 ms. A piece is flat if more than 90% of the usable electrodes have a
// standard deviation of at most 0.01 counts, as in saturation or a stretch of zeros. It is an artefact if its
// power is more than 4 times, or less than a quarter of, the median power of the pieces that are not flat.
#pragma once

#include <vector>

#include "core/engine/op.h"
#include "core/primitives/reduce.h"

namespace dsp {

class CalibrationFilter {
 public:
  /// Without `drops_artefacts`, it drops only flat pieces and their neighbours.
  CalibrationFilter(const OpContext& context, std::size_t wanted_frames, bool drops_artefacts);

  /// Measures the complete pieces that were added to `frames` since the last call. Returns the number of flat
  /// frames in all pieces so far.
  std::size_t count_flat(const Block& frames);
  /// Returns the rows to learn from, and warns if it left any out. If too few would remain, it returns all.
  Spans clean_rows(const Block& frames);
  [[nodiscard]] std::size_t piece_frames() const { return piece_; }
  void reset() { powers_.clear(); }

 private:
  OpContext context_;
  std::size_t piece_;
  bool drops_artefacts_;
  std::vector<std::size_t> watched_;
  Reducer reducer_;
  /// The power of each piece so far, or 0 for a flat one.
  std::vector<double> powers_;
};

}  // namespace dsp
