// The grid on which measures are taken: output frame k covers the window that starts at input frame k * hop,
// counted from frame 0 of the recording. A window that a start, a gap or an end cuts into is dropped.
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
  /// 0 for as long as the window.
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
  /// The frames that so many consecutive windows, at least one, stretch over.
  [[nodiscard]] std::size_t frames_of(std::size_t count) const { return (count - 1) * hop + window; }

  /// In input frames.
  std::size_t window, hop;
  /// Of the output: the input's over `hop`, exactly, unless that fraction's parts do not fit 31 bits.
  Rate rate;
};

/// Gives a kernel whole windows in contiguous frames, whatever the sizes of the blocks. Only the windows that
/// straddle two blocks are copied.
class Windows {
 public:
  /// `count` windows, from number `first` on. The first starts where `frames` does, and the last ends with
  /// it.
  struct Span {
    Block frames;
    std::int64_t first;
    std::size_t count;
  };
  /// The windows that are whole now. The spans follow each other, and are valid until the next call.
  struct Ready {
    std::int64_t first = 0;
    std::size_t count = 0;
    std::vector<Span> spans;
  };

  /// Throws if a window passes the limit on what is held back.
  Windows(Stream& stream, Rate rate, std::size_t channels, const WindowSettings& settings);

  [[nodiscard]] const WindowGrid& grid() const { return grid_; }
  /// An output frame has the time of its window's start.
  [[nodiscard]] std::size_t latency_frames() const { return grid_.window - 1; }
  /// `count` of a span's windows, after skipping `skip`: for work that needs room in proportion to them.
  [[nodiscard]] Span part(const Span& span, std::size_t skip, std::size_t count) const;

  Ready push(const Block& block);
  /// Ends the run, for a drain as for a reset.
  void reset() { next_.reset(); }

 private:
  /// Adds the windows from `next_` on that lie within `frames`.
  void take(const Block& frames, Ready& ready);

  WindowGrid grid_;
  /// Two, so that the next seam can be saved while this one is still to be read.
  FrameQueue first_overlap_, second_overlap_;
  FrameQueue* overlap_ = &first_overlap_;
  /// The first window that is still to come.
  std::optional<std::int64_t> next_;
};

}  // namespace dsp
