// Tells by how much an output would step if it were mixed from other channels.
//
// Before a high-pass, the electrodes' offsets can be a thousand times their signal, and a filter would turn
// such a step into a wave on sound channels. So this keeps a few frames of the last half second. They lie on
// a fixed grid, and so do not depend on the blocks.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/engine/op.h"

namespace dsp {

class Offsets {
 public:
  using OfFrame = std::function<double(std::span<const float>)>;

  explicit Offsets(const OpContext& context);

  /// It waits for the device, so call it only in a stream that has had an outage or a label.
  void push(const Block& block);
  void reset() { frames_.clear(); }

  /// The mean of `difference` over the frames that are kept, or 0 if their scatter explains that mean. It is
  /// empty while they are too few.
  [[nodiscard]] std::optional<double> step(const OfFrame& difference) const;

 private:
  Stream& stream_;
  std::int64_t hop_;
  std::deque<std::vector<float>> frames_;
};

}  // namespace dsp
