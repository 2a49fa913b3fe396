// Gives a kernel that looks at neighbouring frames contiguous input, whatever the sizes of the blocks.
//
// Only the seam between two blocks is copied: the frames kept from the last, and as many from the start of
// the next. The rest of a large block is its own window. Beyond a run's ends, its edge frames repeat.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/ops/edges.h"
#include "core/ops/frame_queue.h"

namespace dsp {

class History {
 public:
  /// The frames that have their whole context now. The windows are valid until the next call.
  struct Ready {
    std::int64_t first_frame = 0;
    std::size_t frames = 0;
    /// In order. Each has `before` frames, then its share of those that are ready, then `after` frames.
    std::vector<Block> windows;
  };

  History(Stream& stream, std::size_t channels, std::size_t before, std::size_t after);

  Ready push(const Block& block);
  /// Ends the run, and returns the frames that were still waiting for what follows them.
  Ready drain();
  void reset();

  /// The part of a window that has its context.
  [[nodiscard]] Block inner(const Block& window) const {
    return window.part(before_, window.frames() - context());
  }

 private:
  [[nodiscard]] std::size_t context() const { return before_ + after_; }
  void add_window(const Block& window, Ready& ready) const;

  std::size_t before_, after_;
  Edges edges_;
  /// Two, so that the next seam can be saved while this one is still to be read.
  FrameQueue first_seam_, second_seam_;
  FrameQueue* seam_ = &first_seam_;
  bool is_running_ = false;
};

}  // namespace dsp
