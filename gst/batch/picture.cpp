#include "gst/batch/picture.h"

#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "core/base/quantiles.h"
#include "core/io/formats/phy/figure.h"

namespace dsp::batch {
namespace {

using phy::Axis;
using phy::Figure;
using Point = Figure::Point;

constexpr std::string_view picture_style = R"css(
svg { font-family: sans-serif; }
text { font-size: 11px; fill: #4a5568; text-anchor: middle; }
.start { text-anchor: start; } .end { text-anchor: end; }
.title, .heading { text-anchor: start; font-weight: bold; fill: #1c2430; } .title { font-size: 18px; }
.heading { font-size: 13px; }
.frame { fill: none; stroke: #b8bfca; }
.median { fill: none; stroke: #1c2430; stroke-width: 1.2; } .band { fill: #c9d8ec; stroke: none; }
.dots { stroke-linecap: round; stroke-width: 7; }
.good { stroke: #1c2430; stroke-width: 3.5; } .dead { stroke: #2b6cb0; } .noisy { stroke: #e0202a; }
.outside { stroke: #e69f00; stroke-width: 5; } .unused { stroke: #9aa3b0; }
image { image-rendering: pixelated; }
)css";

constexpr double width_px = 1200, noise_left_px = 84, noise_right_px = 300, map_left_px = 324,
                 map_right_px = 1180, spectrum_top_px = 92, spectrum_bottom_px = 290, rows_top_px = 340,
                 row_margin_px = 76;
/// In the order of `Survey::Health`: the style, and the words.
constexpr std::array<std::pair<const char*, const char*>, 5> health_looks{{{"good", "good"},
                                                                           {"dead", "dead"},
                                                                           {"noisy", "noisy"},
                                                                           {"outside", "outside the brain"},
                                                                           {"unused", "marked unusable"}}};

/// The electrodes that share a vertical axis: a shank by depth, or all of them by index.
struct Row {
  std::string name;
  std::vector<std::size_t> channels;
  bool is_by_depth = false;
  /// The ends of the axis, at the bottom and at the top.
  double low = 0, high = 0;
  double height_px = 0;
};

std::vector<Row> rows_of(const ChannelTable& table) {
  constexpr std::size_t max_shanks = 8, min_depths = 8;
  std::map<std::int32_t, Row> shanks;
  for (std::size_t channel = 0; channel < table.size(); ++channel)
    shanks[table[channel].group.value_or(0)].channels.push_back(channel);
  std::vector<Row> rows;
  for (auto& [number, shank] : shanks) {
    std::map<double, int> sites_at;
    for (const std::size_t channel : shank.channels) {
      if (table[channel].position) ++sites_at[table[channel].position->y_um];
    }
    const bool has_positions = std::ranges::all_of(
        shank.channels, [&](std::size_t channel) { return table[channel].position.has_value(); });
    if (!has_positions || sites_at.size() < min_depths) break;
    const double low = sites_at.begin()->first, high = sites_at.rbegin()->first;
    // A cap, or a grid of wires, is no shank.
    if ((high - low) / static_cast<double>(sites_at.size() - 1) > 200) break;
    rows.push_back({shanks.size() > 1 ? fmt::format("Shank {}: ", number) : "", shank.channels, true,
                    low - 20, high + 20,
                    std::round(std::clamp(0.4 * (high - low), 240.0, shanks.size() > 1 ? 400.0 : 900.0))});
  }
  if (rows.size() == shanks.size() && rows.size() <= max_shanks) return rows;
  const auto count = static_cast<double>(table.size());
  Row all{"",          std::vector<std::size_t>(table.size()), false, -0.5,
          count - 0.5, std::clamp(13 * count, 160.0, 910.0)};
  std::iota(all.channels.begin(), all.channels.end(), 0);
  return {all};
}

class Picture {
 public:
  Picture(const Survey& survey, const std::string& title, double height_px)
      : survey_(survey), table_(survey.signal.table), figure_(width_px, height_px, title) {
    unit_ = table_[0].unit == "uV" ? "µV" : table_[0].unit.empty() ? "units" : table_[0].unit;
    figure_.add(R"(<rect width="100%" height="100%" fill="#fff"/>)");
    figure_.label({20, 30}, title, "title");
    figure_.label(
        {20, 50},
        fmt::format(
            "{} electrodes at {:g} Hz for {:.5g} s, before the recipe. The map shows {:.3g}% of that time.",
            table_.size(), survey.signal.rate.hz(), survey.recorded_s,
            100 * survey.sampled_s / survey.recorded_s),
        "start");
  }

  void draw_channel_list() {
    constexpr std::size_t max_letters = 58;
    constexpr double left_px = 780;
    figure_.label({left_px, spectrum_top_px - 10}, "Electrodes", "heading");
    double y_px = spectrum_top_px + 14;
    for (std::size_t kind = 0; kind < health_looks.size(); ++kind, y_px += 38) {
      std::vector<double> levels;
      std::string names;
      for (const std::size_t channel : having(kind)) {
        levels.push_back(survey_.noise[channel]);
        if (names.ends_with("…")) continue;
        names += (names.empty() ? "" : ", ") +
                 (names.size() + table_[channel].name.size() < max_letters ? table_[channel].name : "…");
      }
      if (kind == 0 && !levels.empty())
        names = fmt::format("Their median noise is {:.3g} {}.", median_of(levels), unit_);
      figure_.dots(std::array{Point{left_px + 5, y_px - 4}}, health_looks.at(kind).first);
      figure_.label({left_px + 18, y_px}, fmt::format("{} {}", levels.size(), health_looks.at(kind).second),
                    "start");
      figure_.label({left_px + 18, y_px + 15}, names, "start");
    }
  }

  /// Both axes are logarithmic.
  void draw_spectrum() {
    figure_.label({noise_left_px, spectrum_top_px - 10},
                  "Spectrum: median electrode, and 10th to 90th percentile", "heading");
    double low = HUGE_VAL, high = 0;
    for (const auto& [lower, median, upper] : survey_.spectrum) {
      low = lower > 0 ? std::min(low, lower) : low;
      high = std::max(high, upper);
    }
    if (!std::isnormal(high) || high < low) return;
    const double top = std::ceil(std::log10(high));
    const Axis x{std::log10(survey_.bin_hz), std::log10(survey_.signal.rate.hz() / 2), noise_left_px, 740},
        y{std::clamp(std::floor(std::log10(low)), top - 9, top - 1), top, spectrum_bottom_px,
          spectrum_top_px};
    // A column of pixels shows the greatest of its bins, so that a narrow line stays in sight.
    std::map<double, std::array<double, 3>> columns;
    for (double bin = 1; const auto& values : survey_.spectrum) {
      auto& column = columns[std::round(x(std::log10(bin++ * survey_.bin_hz)))];
      if (values[1] >= column[1]) column = values;
    }
    std::array<std::vector<Point>, 3> curves;
    for (const auto& [x_px, values] : columns) {
      for (std::size_t index = 0; index < curves.size(); ++index)
        curves.at(index).push_back({x_px, y(std::max(std::log10(values.at(index)), y.low))});
    }
    curves[0].insert(curves[0].end(), curves[2].rbegin(), curves[2].rend());
    figure_.line(curves[0], "band");
    figure_.line(curves[1], "median");
    figure_.frame(x, y);
    for (int decade = static_cast<int>(std::floor(x.low)); decade <= x.high; ++decade) {
      for (const double hz : {std::pow(10, decade), 2 * std::pow(10, decade), 5 * std::pow(10, decade)}) {
        if (std::log10(hz) >= x.low && std::log10(hz) <= x.high)
          figure_.x_tick(x(std::log10(hz)), y, fmt::format("{:g}", hz));
      }
    }
    for (int decade = static_cast<int>(y.low); decade <= y.high; ++decade)
      figure_.y_tick(x, y(decade), fmt::format("{:g}", std::pow(10, decade)));
    figure_.x_title(x, y, "Frequency (Hz)");
    figure_.y_title(x, y, fmt::format("Power density ({}²/Hz)", unit_));
  }

  void draw_row(const Row& row, double top_px) {
    const Axis y{row.low, row.high, top_px + row.height_px, top_px};
    std::vector<double> heights_px(table_.size(), NAN);
    for (const std::size_t channel : row.channels)
      heights_px[channel] = y(row.is_by_depth ? table_[channel].position.value_or(Position{}).y_um
                                              : static_cast<double>(channel));
    draw_noise(row, y, heights_px);

    const Axis time{0, survey_.recorded_s, map_left_px, map_right_px};
    survey_.shows_spikes ? draw_spikes(row, y, heights_px) : draw_noise_course(row, time, y, heights_px);
    figure_.label({map_left_px, top_px - 10},
                  !survey_.shows_spikes
                      ? "Noise over time: white is none, and black is 4 times the median or more"
                  : row.is_by_depth ? "Drift map: large and frequent spikes are darker"
                                    : "Spikes of each electrode: large and frequent ones are darker",
                  "heading");
    figure_.frame(time, y);
    figure_.x_ticks(time, y, survey_.has_pauses ? "Time (s), without the pauses" : "Time (s)");
  }

  [[nodiscard]] std::string svg() const { return figure_.document(picture_style); }

 private:
  [[nodiscard]] std::vector<std::size_t> having(std::size_t health) const {
    std::vector<std::size_t> channels;
    for (std::size_t channel = 0; channel < table_.size(); ++channel) {
      if (static_cast<std::size_t>(survey_.health[channel]) == health) channels.push_back(channel);
    }
    return channels;
  }

  /// A bad electrode beyond the axis stands at its end.
  void draw_noise(const Row& row, const Axis& y, const std::vector<double>& heights_px) {
    double most = 2 * median_of(std::vector(survey_.noise));
    for (const std::size_t channel : having(0)) most = std::max(most, 1.1 * survey_.noise[channel]);
    const Axis x{0, most, noise_left_px, noise_right_px};
    for (std::size_t kind = 0; kind < health_looks.size(); ++kind) {
      std::vector<Point> points;
      for (const std::size_t channel : having(kind)) {
        if (!std::isnan(heights_px[channel]))
          points.push_back({x(std::min(survey_.noise[channel], most)), heights_px[channel]});
      }
      figure_.dots(points, health_looks.at(kind).first);
    }
    figure_.label({noise_left_px, y.high_px - 10},
                  fmt::format("{}Noise above {:g} Hz", row.name, survey_.highpass_hz), "heading");
    figure_.frame(x, y);
    figure_.x_ticks(x, y, fmt::format("Noise ({})", unit_));
    if (row.is_by_depth) return figure_.y_ticks(x, y, "Position along the shank (µm)");
    const auto step = static_cast<std::size_t>(std::ceil(12 / (y(0) - y(1))));
    for (std::size_t channel = 0; channel < table_.size(); channel += step)
      figure_.y_tick(x, heights_px[channel], table_[channel].name);
  }

  void draw_spikes(const Row& row, const Axis& y, const std::vector<double>& heights_px) {
    constexpr double map_px = map_right_px - map_left_px;
    std::vector<Survey::Mark> spikes;
    std::ranges::copy_if(survey_.marks, std::back_inserter(spikes),
                         [&](const Survey::Mark& spike) { return !std::isnan(heights_px[spike.channel]); });
    // Few spikes get wider marks, so that those of one cell still join into a line.
    const double area_px = 0.3 * map_px * row.height_px / static_cast<double>(spikes.size() + 1);
    const int tall = static_cast<int>(row.is_by_depth ? std::clamp(area_px / 8, 1.0, 2.0)
                                                      : std::max(0.7 * (y(0) - y(1)), 1.0)),
              wide = static_cast<int>(std::clamp(area_px / tall, 1.0, row.is_by_depth ? 8.0 : 2.0));
    phy::InkRaster raster({0, map_px, map_left_px, map_right_px}, y);
    for (const Survey::Mark& spike : spikes) {
      const Point corner{
          spike.time * map_px - (wide - 1) / 2.0,
          (row.is_by_depth ? y(spike.depth_um) : heights_px[spike.channel]) - (tall - 1) / 2.0};
      for (int right = 0; right < wide; ++right) {
        for (int down = 0; down < tall; ++down)
          raster.add(corner.x + right, corner.y + down, spike.size * spike.size);
      }
    }
    raster.draw(figure_);
  }

  /// Each row of pixels shows the nearest electrode, and each column one piece, by its greatest noise.
  void draw_noise_course(const Row& row, const Axis& time, const Axis& y,
                         const std::vector<double>& heights_px) {
    const std::size_t columns = survey_.pieces;
    std::vector<float> levels(table_.size() * columns);
    for (const Survey::Mark& mark : survey_.marks) {
      const auto column = static_cast<std::size_t>(mark.time * static_cast<double>(columns) + 1e-3);
      float& level = levels[mark.channel * columns + std::min(column, columns - 1)];
      level = std::max(level, mark.size);
    }
    const double black = 4 * median_of(std::vector(survey_.noise));
    std::vector<std::uint8_t> greys;
    for (int line = 0; line < row.height_px; ++line) {
      const std::size_t channel = std::ranges::min(row.channels, {}, [&](std::size_t one) {
        return std::abs(heights_px[one] - y.high_px - line - 0.5);
      });
      for (const float level : std::span(levels).subspan(channel * columns, columns))
        greys.push_back(level < black ? static_cast<std::uint8_t>(255 * (1 - level / black))
                        : level > 0   ? 0
                                      : 255);
    }
    figure_.image(time, y, greys, columns);
  }

  const Survey& survey_;
  const ChannelTable& table_;
  Figure figure_;
  std::string unit_;
};

}  // namespace

std::string picture_of(const Survey& survey, const std::string& title) {
  const std::vector<Row> rows = rows_of(survey.signal.table);
  double height_px = rows_top_px;
  for (const Row& row : rows) height_px += row.height_px + row_margin_px;
  Picture picture(survey, title, height_px);
  picture.draw_spectrum();
  picture.draw_channel_list();
  for (double top_px = rows_top_px + 26; const Row& row : rows) {
    picture.draw_row(row, top_px);
    top_px += row.height_px + row_margin_px;
  }
  return picture.svg();
}

}  // namespace dsp::batch
