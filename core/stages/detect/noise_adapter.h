// For `adapt`: follows every change of the noise, as an exponential average of the levels of its pieces.
//
// Pieces start at multiples of their length, so that the result does not depend on the block size.
#pragma once

#include "core/primitives/noise_tracker.h"

namespace dsp {

class NoiseAdapter {
 public:
  NoiseAdapter(const OpContext& context, NoiseLevels::Estimator estimator, double time_constant_s);

  /// The frames from this one to the end of its piece.
  [[nodiscard]] static std::size_t room_at(std::int64_t frame);
  /// `part` must lie within one piece. Returns whether it completed the piece, and so updated `noise`.
  bool push(const Block& part, NoiseModel& noise);
  /// Drops the incomplete piece.
  void reset() {
    piece_.clear();
    seen_ = 0;
  }

 private:
  const OpContext& context_;
  const ChannelTable& table_;
  /// The fraction by which a level moves towards that of each new piece.
  double weight_;
  NoiseLevels meter_;
  /// The piece's frames without the lost ones, and their number with them.
  FrameQueue piece_;
  std::size_t seen_ = 0;
};

}  // namespace dsp
