// Finds the electrodes that are flat (constant) while others are not. An op such as re-referencing would hide
// them by mixing other channels into them, so it checks its input and reports them downstream.
#pragma once

#include <cmath>

#include "core/engine/op.h"
#include "core/primitives/reduce.h"

namespace dsp {

/// Whether a channel that moves by this much is as good as constant: by at most 0.01 counts.
inline bool is_flat(const Channel& channel, double movement) {
  return movement <= 0.01 * std::abs(channel.resolution);
}

/// Watches until every electrode has varied, or for ten seconds after the first one has.
class FlatWatch {
 public:
  explicit FlatWatch(const OpContext& context);

  /// Calls `output.tell_flat` whenever the set of electrodes that have been flat so far changes.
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
