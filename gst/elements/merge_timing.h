// Puts the live inputs of dspmerge onto the frame indices of its first input.
//
// Sources that were started apart count their frames from different moments. If any of them stamps its frames
// with their time of sampling, the stamps say how to shift each. Otherwise the indices are all there is, and
// inputs whose arrival times contradict them are refused.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "core/engine/live/stamp_offset.h"
#include "core/engine/op.h"

namespace dsp::gst {

class MergeTiming {
 public:
  /// The stream IDs of the sources that an input comes from.
  using Roots = std::set<std::string>;
  /// What an input knows at one of its blocks.
  struct Stamp {
    std::string pad;
    Roots roots;
    /// Empty if it is not live. All inputs are then matched by index.
    std::optional<Timing> timing;
    /// The running time of its frame 0.
    double origin_s;
  };
  /// On the first input's indices.
  struct Placed {
    std::vector<Block> blocks;
    std::vector<Fault> faults;
  };

  MergeTiming(std::size_t inputs, Logger logger) : inputs_(inputs), logger_(std::move(logger)) {}

  /// Takes a block, and the faults that came before it. Throws if the inputs do not fit together.
  void push(std::size_t input, Stamp stamp, const Block& block, std::vector<Fault> faults, Rate rate);
  /// What that input has ready. Its blocks wait until every input has had a stamp.
  Placed take(std::size_t input, Rate rate);
  [[nodiscard]] bool holds_blocks(std::size_t input) const { return !inputs_[input].waiting.blocks.empty(); }

 private:
  struct Input {
    std::optional<Stamp> stamp;
    Placed waiting;
    /// Where its last block ended, before and after the shift.
    std::optional<std::int64_t> own_end, shifted_end;
    bool has_slipped = false;
  };

  /// Decides, once all stamps are known, whether they are used.
  void decide(Rate rate);
  /// Adds the block to `placed`. Where the shift has changed, it drops frames or repeats one.
  void place(Input& input, Block block, std::int64_t shift, Rate rate, Placed& placed);

  std::vector<Input> inputs_;
  Logger logger_;
  std::optional<bool> uses_stamps_;
  /// Branches of one source must be shifted alike.
  std::map<Roots, StampOffset> offsets_;
};

}  // namespace dsp::gst
