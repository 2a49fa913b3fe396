// Joins signals of one rate side by side, frame index by frame index.
#pragma once

#include <deque>
#include <vector>

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "kernels/copy/join_channels.k"

namespace dsp {

/// Renumbers the groups so that channels of different origins share none, and so are never neighbours. A
/// table without any group or position stays as it is.
void keep_origins_apart(ChannelTable& table, const std::vector<std::size_t>& origins);

/// It holds each input's blocks until the others have the same frames. Frames that not all have are dropped.
class FrameJoiner {
 public:
  FrameJoiner(Stream& stream, std::size_t inputs);

  void push(std::size_t input, const Block& block);
  /// Puts out all that is complete.
  void join(Output& output);
  /// Drops what an input holds. Unless it is flushed, that counts as dropped.
  void clear(std::size_t input, bool is_flushed);

  [[nodiscard]] std::size_t held_bytes(std::size_t input) const { return queues_[input].bytes; }
  /// The most frames that any one input has lost since the last call.
  std::size_t take_dropped();

 private:
  struct Queue {
    std::deque<Block> blocks;
    std::size_t bytes = 0, dropped = 0;

    void remove(std::size_t frames);
  };

  Stream& stream_;
  KernelHandle<kernels::JoinArgs> kernel_;
  std::vector<Queue> queues_;
  Pool results_;
};

}  // namespace dsp
