// Pixels of 0xRRGGBB to draw on. Whatever lies beyond them is cut off.
#pragma once

#include <vector>

#include "core/io/libraries/typeface.h"

namespace dsp {

using Colour = std::uint32_t;

/// The colour at that share of the way through evenly spaced stops.
Colour blend(std::span<const Colour> stops, double share);

class Canvas {
 public:
  struct Box {
    int x, y, width, height;
    [[nodiscard]] int right() const { return x + width; }
    [[nodiscard]] int bottom() const { return y + height; }
  };

  Canvas(int width, int height)
      : all_{0, 0, width, height},
        pixels_(static_cast<std::size_t>(width) * height),
        typeface_(pixels_, width) {}

  [[nodiscard]] const Box& all() const { return all_; }
  [[nodiscard]] std::span<const Colour> pixels() const { return pixels_; }
  [[nodiscard]] Typeface& typeface() { return typeface_; }

  void fill(const Box& box, Colour colour);
  /// A line of one pixel around the box.
  void frame(const Box& box, Colour colour);
  void ring(int x, int y, int radius, Colour colour);

 private:
  Box all_;
  std::vector<Colour> pixels_;
  Typeface typeface_;
};

}  // namespace dsp
