// Finds the electrodes that are flat while others are not, before an op gives them a signal that is not their
// own.
#pragma once

#include <cmath>

#include "core/engine/op.h"
#include "core/primitives/reduce.h"

namespace dsp {

/// Whether a channel that moves by this much is as good as constant: by at most 0.01 counts.
inline bool is_flat(const Channel& channel, double movement) {
  return movement <= 0.01 * std::abs(channel.resolution);
}

/// It looks only until every electrode has moved, or for ten seconds from when the first did.
class FlatWatch {
 public:
  explicit FlatWatch(const OpContext& context);

  /// Tells `output` when the electrodes that have been flat all along are others than before.
  void look_at(const Block& block, Output& output);

 private:
  struct Suspect {
    std::size_t channel;
    float minimum = std::numeric_limits<float>::infinity(), maximum = -minimum;
  };

  OpContext context_;
  Reducer reducer_;
  std::vector<Suspect> suspects_;
  std::size_t electrodes_, told_ = 0;
  std::int64_t frames_left_;
};

}  // namespace dsp
