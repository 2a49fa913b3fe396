#include "core/scope/canvas.h"

#include <algorithm>
#include <cmath>

namespace dsp {

Colour blend(std::span<const Colour> stops, double share) {
  const double place = (share > 0 ? std::min(share, 1.0) : 0) * static_cast<double>(stops.size() - 1);
  const std::size_t before = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour = 0;
  for (const int shift : {0, 8, 16}) {
    const double mixed = std::lerp(stops[before] >> shift & 0xffU, stops[before + 1] >> shift & 0xffU,
                                   place - static_cast<double>(before));
    colour |= static_cast<Colour>(std::lround(mixed)) << shift;
  }
  return colour;
}

void Canvas::fill(const Box& box, Colour colour) {
  const int left = std::max(box.x, 0), right = std::min(box.right(), all_.width);
  for (int y = std::max(box.y, 0); y < std::min(box.bottom(), all_.height) && left < right; ++y)
    std::fill_n(&pixels_[static_cast<std::size_t>(y) * all_.width + left], right - left, colour);
}

void Canvas::frame(const Box& box, Colour colour) {
  for (const int y : {box.y - 1, box.bottom()}) fill({box.x - 1, y, box.width + 2, 1}, colour);
  for (const int x : {box.x - 1, box.right()}) fill({x, box.y, 1, box.height}, colour);
}

void Canvas::ring(int x, int y, int radius, Colour colour) {
  for (int down = -radius; down <= radius; ++down) {
    for (int across = -radius; across <= radius; ++across) {
      if (std::abs(std::hypot(across, down) - radius) < 0.6) fill({x + across, y + down, 1, 1}, colour);
    }
  }
}

}  // namespace dsp
