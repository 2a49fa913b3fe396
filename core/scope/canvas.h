// An image of 0xRRGGBB pixels, with simple drawing operations that are clipped to its edges.
#pragma once

#include <vector>

#include "core/io/libraries/typeface.h"

namespace dsp {

using Colour = std::uint32_t;

/// Interpolates a colour map of evenly spaced stops, at `share` from 0 to 1.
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
