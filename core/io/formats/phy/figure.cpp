#include "core/io/formats/phy/figure.h"

#include <zlib.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/base/text.h"

namespace dsp::phy {
namespace {

std::string big_endian(std::size_t word) {
  return {static_cast<char>(word >> 24), static_cast<char>(word >> 16), static_cast<char>(word >> 8),
          static_cast<char>(word)};
}

std::string png_chunk(const char* type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

std::string grey_png(std::span<const std::uint8_t> levels, std::size_t columns) {
  // Each row starts with the number of its filter, and 0 is none.
  std::vector<Bytef> rows;
  for (std::size_t start = 0; start < levels.size(); start += columns) {
    rows.push_back(0);
    rows.insert(rows.end(), &levels[start], &levels[start] + columns);
  }
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, rows.data(), rows.size(), Z_BEST_SPEED) !=
      Z_OK)
    fail(ErrorCode::memory, "there is no memory to compress the report's picture");
  packed.resize(size);
  const std::string eight_bit_grey{8, 0, 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" +
         png_chunk("IHDR", big_endian(columns) + big_endian(levels.size() / columns) + eight_bit_grey) +
         png_chunk("IDAT", packed) + png_chunk("IEND", "");
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t index = 0; index < group.size(); ++index)
      bits |= unsigned{static_cast<std::uint8_t>(group[index])} << (16 - 8 * index);
    for (std::size_t index = 0; index < 4; ++index)
      text += index <= group.size() ? digits[bits >> (18 - 6 * index) & 63] : '=';
  }
  return text;
}

std::string box_attributes(const Axis& x, const Axis& y) {
  return fmt::format(R"(x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}")", x.low_px, y.high_px,
                     x.high_px - x.low_px, y.low_px - y.high_px);
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  std::u32string letters = code_points(text);
  // XML allows these no more than control characters.
  std::ranges::replace_if(
      letters, [](char32_t letter) { return letter < ' ' || letter == 0xFFFE || letter == 0xFFFF; }, U' ');
  for (const char letter : utf8(letters)) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      html += fmt::format("&#{};", int{letter});
    } else {
      html += letter;
    }
  }
  return html;
}

std::vector<double> Axis::ticks(double gap_px) const {
  const double least_step = (high - low) * gap_px / std::abs(high_px - low_px);
  if (!std::isnormal(least_step) || least_step < 0) return {};
  const double decade = std::pow(10, std::floor(std::log10(least_step))), ratio = least_step / decade;
  const double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  std::vector<double> values;
  for (auto index = std::llround(std::ceil(low / step));
       static_cast<double>(index) * step <= high + step * 1e-6; ++index)
    values.push_back(static_cast<double>(index) * step);
  return values;
}

Figure::Figure(double width, double height, std::string_view description)
    : svg_(fmt::format(R"(<svg viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" aria-label="{2}">)", width,
                       height, html_text(description))) {}

void Figure::label(Point at, std::string_view text, std::string_view style) {
  svg_ +=
      fmt::format(R"(<text x="{:.0f}" y="{:.0f}" class="{}">{}</text>)", at.x, at.y, style, html_text(text));
}

void Figure::line(std::span<const Point> points, std::string_view style, std::string_view colour) {
  svg_ += fmt::format(R"(<polyline class="{}"{} points=")", style,
                      colour.empty() ? "" : fmt::format(R"( stroke="{}")", colour));
  for (const auto& [x, y] : points) svg_ += fmt::format("{:.1f},{:.1f} ", x, y);
  svg_ += R"("/>)";
}

void Figure::dots(std::span<const Point> points, std::string_view style) {
  svg_ += fmt::format(R"(<path class="dots {}" d=")", style);
  for (const auto& [x, y] : points) svg_ += fmt::format("M{} {}h0", std::lround(x), std::lround(y));
  svg_ += R"("/>)";
}

void Figure::frame(const Axis& x, const Axis& y) {
  svg_ += fmt::format(R"(<rect class="frame" {}/>)", box_attributes(x, y));
}

void Figure::x_ticks(const Axis& x, const Axis& y, std::string_view title) {
  for (const double value : x.ticks(50)) x_tick(x(value), y, fmt::format("{:g}", value));
  x_title(x, y, title);
}

void Figure::y_ticks(const Axis& x, const Axis& y, std::string_view title) {
  for (const double value : y.ticks(28)) y_tick(x, y(value), fmt::format("{:g}", value));
  y_title(x, y, title);
}

void Figure::x_tick(double x_px, const Axis& y, std::string_view text) {
  svg_ += fmt::format(R"(<path class="frame" d="M{:.1f} {:.0f}v4"/>)", x_px, y.low_px);
  label({x_px, y.low_px + 16}, text);
}

void Figure::y_tick(const Axis& x, double y_px, std::string_view text) {
  svg_ += fmt::format(R"(<path class="frame" d="M{:.0f} {:.1f}h-4"/>)", x.low_px, y_px);
  label({x.low_px - 7, y_px + 4}, text, "end");
}

void Figure::x_title(const Axis& x, const Axis& y, std::string_view title) {
  label({(x.low_px + x.high_px) / 2, y.low_px + 33}, title);
}

void Figure::y_title(const Axis& x, const Axis& y, std::string_view title) {
  svg_ += fmt::format(R"svg(<text transform="translate({:.0f} {:.0f})rotate(-90)">{}</text>)svg",
                      x.low_px - 46, (y.low_px + y.high_px) / 2, html_text(title));
}

void Figure::image(const Axis& x, const Axis& y, std::span<const std::uint8_t> levels, std::size_t columns) {
  svg_ += fmt::format(R"(<image {} preserveAspectRatio="none" href="data:image/png;base64,{}"/>)",
                      box_attributes(x, y), base64(grey_png(levels, columns)));
}

std::string Figure::document(std::string_view style_sheet) const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg"{}<style>{}</style></svg>{})",
                     svg_.substr(svg_.find(' ')), style_sheet, '\n');
}

InkRaster::InkRaster(const Axis& x, const Axis& y)
    : x_(x),
      y_(y),
      columns_(std::lround(x.high_px - x.low_px)),
      rows_(std::lround(y.low_px - y.high_px)),
      ink_(columns_ * rows_) {}

void InkRaster::add(double x_value, double y_px, float ink) {
  const double column = x_(x_value) - x_.low_px, row = y_px - y_.high_px;
  if (column >= 0 && column < static_cast<double>(columns_) && row >= 0 && row < static_cast<double>(rows_))
    ink_[static_cast<std::size_t>(row) * columns_ + static_cast<std::size_t>(column)] += ink;
}

void InkRaster::draw(Figure& figure) const {
  constexpr int shades = 15, shade_step = 13;
  std::vector<double> used;
  std::ranges::copy_if(ink_, std::back_inserter(used), [](float ink) { return ink > 0; });
  const double black = used.empty() ? 1 : quantile_of(used, 0.95);
  std::vector<std::uint8_t> levels(ink_.size(), 255);
  for (std::size_t index = 0; index < ink_.size(); ++index) {
    if (ink_[index] > 0)
      levels[index] = 255 - shade_step * std::lround(shades * std::sqrt(std::min(ink_[index] / black, 1.0)));
  }
  figure.image(x_, y_, levels, columns_);
}

}  // namespace dsp::phy
