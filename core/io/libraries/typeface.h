// Draws text into pictures with Cairo.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace dsp {

/// Draws on a row-major image of 0xRRGGBB pixels, which must outlive this object.
class Typeface {
 public:
  static constexpr int height = 12;

  /// Throws if Cairo is absent.
  Typeface(std::span<std::uint32_t> pixels, int width);
  Typeface(const Typeface&) = delete;
  Typeface& operator=(const Typeface&) = delete;
  ~Typeface();

  /// `y` is the vertical centre of the text. `anchor` is the fraction of its width that lies left of `x`.
  void write(const std::string& text, int x, int y, double anchor, std::uint32_t colour);

 private:
  struct Pen;
  std::unique_ptr<Pen> pen_;
};

}  // namespace dsp
