// Draws plots as SVG, for a sorting's report and a recording's picture. A style sheet gives the classes their
// looks.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dsp::phy {

/// Any bytes as HTML that shows them, in an element or in a quoted attribute.
std::string html_text(std::string_view text);

/// Maps the values from `low` to `high` to pixels.
struct Axis {
  double low, high;
  double low_px, high_px;

  [[nodiscard]] double operator()(double value) const {
    return high > low ? low_px + (value - low) / (high - low) * (high_px - low_px) : (low_px + high_px) / 2;
  }
  /// Multiples of 1, 2 or 5 times a power of ten, at least that far apart.
  [[nodiscard]] std::vector<double> ticks(double gap_px) const;
};

/// All coordinates are pixels, from the top left.
class Figure {
 public:
  struct Point {
    double x, y;
  };

  Figure(double width, double height, std::string_view description);

  void add(std::string_view svg) { svg_ += svg; }
  void label(Point at, std::string_view text, std::string_view style = "");
  void line(std::span<const Point> points, std::string_view style, std::string_view colour = "");
  void dots(std::span<const Point> points, std::string_view style);
  /// The outline of a plot.
  void frame(const Axis& x, const Axis& y);
  /// Ticks below the plot, and to its left.
  void x_ticks(const Axis& x, const Axis& y, std::string_view title);
  void y_ticks(const Axis& x, const Axis& y, std::string_view title);
  /// Their parts, for an axis with labels of its own.
  void x_tick(double x_px, const Axis& y, std::string_view text);
  void y_tick(const Axis& x, double y_px, std::string_view text);
  void x_title(const Axis& x, const Axis& y, std::string_view title);
  void y_title(const Axis& x, const Axis& y, std::string_view title);
  /// Fills a plot with rows of grey levels, from the top.
  void image(const Axis& x, const Axis& y, std::span<const std::uint8_t> levels, std::size_t columns);

  /// For a page of HTML, and as a file of its own.
  [[nodiscard]] std::string svg() const { return svg_ + "</svg>"; }
  [[nodiscard]] std::string document(std::string_view style_sheet) const;

 private:
  std::string svg_;
};

/// A picture of one pixel for each pixel of a plot, in which ink adds up.
class InkRaster {
 public:
  InkRaster(const Axis& x, const Axis& y);

  void add(double x_value, double y_px, float ink);
  /// The darkest twentieth of the pixels with ink are darkest, though not so dark as to hide a line. Few grey
  /// levels keep the file small.
  void draw(Figure& figure) const;

 private:
  Axis x_, y_;
  std::size_t columns_, rows_;
  std::vector<float> ink_;
};

}  // namespace dsp::phy
