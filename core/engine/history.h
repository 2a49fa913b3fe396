// Gives a kernel each frame together with its halo, in contiguous memory, whatever the sizes of the blocks.
//
// Only the overlap between two blocks is copied: the frames kept from the previous block, and as many from
// the start of the next. The rest of a large block is read where it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/engine/frame_queue.h"
#include "core/engine/padding.h"

namespace dsp {

/// The input frames before and after an output frame that it depends on.
struct Halo {
  std::size_t before = 0, after = 0;
  /// How a segment's ends are padded. A mode that mirrors delays the first output until it has enough frames
  /// to mirror, and needs `before` to be at least `after`.
  PadMode edge = PadMode::nearest;
  /// Frames become ready in multiples of this, except at the end of a segment.
  std::size_t batch = 1;

  [[nodiscard]] std::size_t frames() const { return before + after; }
  [[nodiscard]] std::size_t latency_frames() const { return after + batch - 1; }
  /// Throws if a history with this halo would hold too much. `cause` is the setting to name in the error.
  void check(std::string_view cause, std::size_t channels) const {
    check_held_frames(cause, 4 * static_cast<double>(frames()) + 2 * static_cast<double>(batch), channels);
  }
};

class History {
 public:
  /// The frames whose halo is now complete. The windows are valid until the next call.
  struct Ready {
    std::int64_t first_frame = 0;
    std::size_t frames = 0;
    /// The ready frames in order, in one or two parts. Each part has its halo on both sides.
    std::vector<Block> windows;

    [[nodiscard]] std::int64_t end_frame() const { return first_frame + static_cast<std::int64_t>(frames); }
  };

  History(Stream& stream, std::size_t channels, Halo halo);

  Ready push(const Block& block);
  /// Ends the segment, and returns the frames that were still waiting, with padding as their halo.
  Ready drain();
  void reset();

  [[nodiscard]] const Halo& halo() const { return halo_; }
  /// A window without its halo.
  [[nodiscard]] Block inner(const Block& window) const {
    return window.part(halo_.before, window.frames() - halo_.frames());
  }

 private:
  void start(const Block& opening);
  void add_window(const Block& window, Ready& ready) const;

  Halo halo_;
  Padder padder_;
  /// The first frames of a segment, until there are enough to compute the padding from.
  FrameQueue opening_;
  /// There are two, so that the next overlap can be saved while a kernel has yet to read the current one.
  FrameQueue first_overlap_, second_overlap_;
  FrameQueue* overlap_ = &first_overlap_;
  bool is_running_ = false;
};

}  // namespace dsp
