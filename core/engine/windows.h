// The windows in which measures are computed. Output frame k covers the window that starts at input frame k *
// hop, counted from frame 0 of the recording. A window that is incomplete, at the start, at a gap or at the
// end, is dropped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/engine/frame_queue.h"
#include "core/signal/rate.h"

namespace dsp {

struct WindowSettings {
  double window_s = 1;
  /// With 0, the hop equals the window.
  double hop_s = 0;
};

struct WindowGrid {
  /// Rounds to frames. Throws if either length is then 0.
  WindowGrid(Rate input, const WindowSettings& settings);

  [[nodiscard]] std::int64_t start_of(std::int64_t index) const {
    return index * static_cast<std::int64_t>(hop);
  }
  /// The first window that starts at `frame` or later.
  [[nodiscard]] std::int64_t first_from(std::int64_t frame) const;
  /// The first window that does not lie wholly before `frame`.
  [[nodiscard]] std::int64_t first_unfinished(std::int64_t frame) const {
    return first_from(frame - static_cast<std::int64_t>(window) + 1);
  }
  /// The number of frames that `count` consecutive windows span. `count` is at least 1.
  [[nodiscard]] std::size_t frames_of(std::size_t count) const { return (count - 1) * hop + window; }

  /// In input frames.
  std::size_t window, hop;
  /// The output's rate: the input's divided by `hop`. It is exact unless the fraction's parts exceed 31 bits.
  Rate rate;
};

/// Gives a kernel whole windows in contiguous memory, whatever the sizes of the blocks. Only the windows that
/// straddle two blocks are copied.
class Windows {
 public:
  /// `count` consecutive windows, starting with window number `first`. `frames` covers exactly these windows.
  struct Span {
    Block frames;
    std::int64_t first;
    std::size_t count;
  };
  /// The windows that are now complete. The spans are in order, and valid until the next call.
  struct Ready {
    std::int64_t first = 0;
    std::size_t count = 0;
    std::vector<Span> spans;
  };

  /// Throws if holding a window would exceed `limits::held_bytes`.
  Windows(Stream& stream, Rate rate, std::size_t channels, const WindowSettings& settings);

  [[nodiscard]] const WindowGrid& grid() const { return grid_; }
  /// An output frame has the time of its window's start, so it is late by the rest of the window.
  [[nodiscard]] std::size_t latency_frames() const { return grid_.window - 1; }
  /// `count` of a span's windows, after the first `skip`. It lets an op limit the memory that one step needs.
  [[nodiscard]] Span part(const Span& span, std::size_t skip, std::size_t count) const;

  Ready push(const Block& block);
  /// Ends the segment, and drops its incomplete windows.
  void reset() { next_.reset(); }

 private:
  /// Adds the windows from `next_` on that lie within `frames`.
  void take(const Block& frames, Ready& ready);

  WindowGrid grid_;
  /// There are two, so that the next overlap can be saved while a kernel has yet to read the current one.
  FrameQueue first_overlap_, second_overlap_;
  FrameQueue* overlap_ = &first_overlap_;
  /// The number of the next window to return.
  std::optional<std::int64_t> next_;
};

}  // namespace dsp
