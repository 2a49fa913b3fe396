// Text in pictures, by Cairo.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace dsp {

/// Writes on pixels of 0xRRGGBB, row after row, which must outlive it.
class Typeface {
 public:
  static constexpr int height = 12;

  /// Throws if Cairo is absent.
  Typeface(std::span<std::uint32_t> pixels, int width);
  Typeface(const Typeface&) = delete;
  Typeface& operator=(const Typeface&) = delete;
  ~Typeface();

  /// `y` is the text's middle. `anchor` is the share of its width that lies left of `x`.
  void write(const std::string& text, int x, int y, double anchor, std::uint32_t colour);

 private:
  struct Pen;
  std::unique_ptr<Pen> pen_;
};

}  // namespace dsp
