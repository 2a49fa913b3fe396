// Gives a kernel that looks at neighbouring frames contiguous input, whatever the sizes of the blocks.
//
// Only the seam between two blocks is copied: the frames kept from the last, and as many from the start of
// the next. The rest of a large block is its own window.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/engine/frame_queue.h"
#include "core/engine/padding.h"

namespace dsp {

/// The frames to either side that an output depends on.
struct Halo {
  std::size_t before = 0, after = 0;
  /// What lies beyond a run's ends. A rule that mirrors holds the start back until it has enough to mirror,
  /// and needs `before` to be at least `after`.
  PadMode edge = PadMode::nearest;
  /// Until the end of a run, frames become ready in multiples of this.
  std::size_t batch = 1;

  [[nodiscard]] std::size_t frames() const { return before + after; }
  [[nodiscard]] std::size_t latency_frames() const { return after + batch - 1; }
  /// Throws if a history of this reach would hold too much. `cause` is the setting to blame.
  void check(std::string_view cause, std::size_t channels) const {
    check_held_frames(cause, 4 * static_cast<double>(frames()) + 2 * static_cast<double>(batch), channels);
  }
};

class History {
 public:
  /// The frames that have their whole context now. The windows are valid until the next call.
  struct Ready {
    std::int64_t first_frame = 0;
    std::size_t frames = 0;
    /// In order. Each has `before` frames, then its share of those that are ready, then `after` frames.
    std::vector<Block> windows;

    [[nodiscard]] std::int64_t end_frame() const { return first_frame + static_cast<std::int64_t>(frames); }
  };

  History(Stream& stream, std::size_t channels, Halo halo);

  Ready push(const Block& block);
  /// Ends the run, and returns the frames that were still waiting for what follows them.
  Ready drain();
  void reset();

  [[nodiscard]] const Halo& halo() const { return halo_; }
  /// The part of a window that has its context.
  [[nodiscard]] Block inner(const Block& window) const {
    return window.part(halo_.before, window.frames() - halo_.frames());
  }

 private:
  void start(const Block& opening);
  void add_window(const Block& window, Ready& ready) const;

  Halo halo_;
  Padder padder_;
  /// The first frames of a run, while they are too few to start it.
  FrameQueue opening_;
  /// Two, so that the next seam can be saved while this one is still to be read.
  FrameQueue first_overlap_, second_overlap_;
  FrameQueue* overlap_ = &first_overlap_;
  bool is_running_ = false;
};

}  // namespace dsp
