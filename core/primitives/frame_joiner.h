// Concatenates the channels of several signals of one rate, matching their frames by index.
#pragma once

#include <deque>
#include <vector>

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "kernels/copy/join_channels.k"

namespace dsp {

/// Renumbers the groups so that channels from different inputs share no group, and so are never neighbours.
/// `origins` gives each channel's input. A table without any group or position stays as it is.
void keep_origins_apart(ChannelTable& table, const std::vector<std::size_t>& origins);

/// Queues each input's blocks until all other inputs have the same frames. A frame that some input lacks is
/// dropped.
class FrameJoiner {
 public:
  FrameJoiner(Stream& stream, std::size_t inputs);

  void push(std::size_t input, const Block& block);
  /// Outputs the frames that all inputs have delivered.
  void join(Output& output);
  /// Discards an input's queue. Unless `is_flushed`, its frames count towards `take_dropped`.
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
