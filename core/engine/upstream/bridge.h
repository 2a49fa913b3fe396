// Fills a short loss of frames with the straight line between the frames on its two sides, so that filters,
// windows and bins go on. A digital word keeps its last value, so that the loss adds no edge.
#pragma once

#include "core/engine/op.h"

namespace dsp {

class Bridge {
 public:
  /// `context.input` is in physical units.
  explicit Bridge(const OpContext& context);

  /// Call it with each block of the stream.
  void follow(const Block& block);
  /// The frames from `first_frame`, where the last block ended, up to `next`. It warns of the first loss.
  Block span(std::int64_t first_frame, const Block& next);
  /// Warns of the total, if there was more than that one.
  void report();

 private:
  Stream& stream_;
  Logger logger_;
  std::vector<bool> is_digital_;
  /// A copy, since keeping the block would keep its memory from being used again.
  Buffer<float> last_frame_;
  Pool blocks_;
  std::int64_t losses_ = 0, frames_ = 0;
};

}  // namespace dsp
