#include "core/scope/painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

namespace dsp {
namespace {

constexpr Colour paper = 0xffffff, ink = 0x202020, mark_colour = 0xe6194b, heat_mark_colour = 0x000000;
constexpr std::array<Colour, 2> trace_colours{0x1f3a5f, 0x2a7f9e};
constexpr std::array<Colour, 5> signed_colours{0x08306b, 0x4292c6, 0xffffff, 0xef6548, 0x7f0000};
constexpr std::array<Colour, 5> level_colours{0x000010, 0x3b1a78, 0xb5367a, 0xfb8861, 0xfcfdbf};
constexpr std::array<Colour, 5> amount_colours{0xffffff, 0xfed976, 0xfd8d3c, 0xd7301f, 0x67000d};
constexpr double shown_decibels = 60, shown_decades = 4;
constexpr int tick = 4, text_gap = 7;

bool is_known(Extent extent) { return extent.minimum <= extent.maximum; }

/// The smallest of 1, 2 or 5 times a power of ten that is at least `value`.
double round_step(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= value) return factor * decade;
  }
  return 10 * decade;
}

/// Places the values of a heat map or a spectrogram on the colour bar, from 0 at its bottom to 1 at its top.
struct ColourScale {
  explicit ColourScale(const Scene& scene) : top(scene.scale) {
    if (scene.view == View::spectrogram) {
      bottom = top - shown_decibels;
    } else if (scene.quantity == Quantity::power) {
      is_logarithmic = true;
      top = std::log10(top);
      bottom = top - shown_decades;
    } else if (scene.quantity == Quantity::amount) {
      colours = amount_colours;
    } else {
      colours = signed_colours;
      is_signed = true;
      bottom = -top;
    }
  }

  [[nodiscard]] double share_of(Extent extent) const {
    const double value = is_signed && -extent.minimum > extent.maximum ? extent.minimum : extent.maximum;
    return ((is_logarithmic ? std::log10(value) : value) - bottom) / (top - bottom);
  }
  [[nodiscard]] double value_at(double share) const {
    const double place = std::lerp(bottom, top, share);
    return is_logarithmic ? std::pow(10, place) : place;
  }

  std::span<const Colour> colours = level_colours;
  double bottom = 0, top;
  bool is_signed = false, is_logarithmic = false;
};

class Painter {
 public:
  Painter(const Scene& scene, Canvas& canvas)
      : scene_(scene),
        canvas_(canvas),
        text_(canvas.typeface()),
        plot_(plot_box(canvas.all().width, canvas.all().height)),
        lanes_(scene.lanes.size()),
        lane_height_(plot_.height / static_cast<double>(lanes_)) {}

  void run() {
    canvas_.fill(canvas_.all(), paper);
    if (scene_.view == View::traces) {
      draw_traces();
      draw_scale_bar();
    } else {
      draw_colours();
    }
    draw_dividers();
    draw_marks();
    canvas_.frame(plot_, ink);
    draw_time_axis();
    draw_lane_axis();
  }

 private:
  [[nodiscard]] int y_of(double lane) const { return plot_.y + static_cast<int>(lane * lane_height_); }
  [[nodiscard]] int x_of(double time_s) const {
    return plot_.x +
           static_cast<int>(std::floor((time_s - scene_.first_s) / scene_.window_s * plot_.width + 1e-6));
  }

  void draw_traces() {
    const double zero = scene_.quantity == Quantity::waveform ? 0.5 : 0.95;
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      const auto y_at = [&](float value) {
        const double place = static_cast<double>(lane) + zero - value / scene_.scale;
        return std::min(y_of(std::clamp(place, 0.0, static_cast<double>(lanes_))), plot_.bottom() - 1);
      };
      Extent before{1, 0};
      for (int x = 0; x < plot_.width; ++x) {
        const Extent extent = scene_.extents[x * lanes_ + lane];
        Extent drawn = extent;
        // Extend each vertical stroke to meet the previous one, so that the trace is continuous.
        if (is_known(before))
          drawn = {std::min(extent.minimum, before.maximum), std::max(extent.maximum, before.minimum)};
        before = extent;
        if (!is_known(extent)) continue;
        canvas_.fill({plot_.x + x, y_at(drawn.maximum), 1, y_at(drawn.minimum) - y_at(drawn.maximum) + 1},
                     trace_colours.at(lane % 2));
      }
    }
  }

  void draw_scale_bar() {
    constexpr double min_pixels = 24;
    const double least = scene_.quantity == Quantity::amount ? std::min(scene_.scale, 1.0) : 0;
    const double value = round_step(std::max(min_pixels / lane_height_ * scene_.scale, least));
    const int height = static_cast<int>(std::lround(value / scene_.scale * lane_height_));
    canvas_.fill({plot_.right() + 10, plot_.bottom() - height, 3, height}, ink);
    text_.write(fmt::format("{:g} {}", value, scene_.lanes.unit()), plot_.right() + 18,
                plot_.bottom() - height / 2, 0, ink);
  }

  void draw_colours() {
    const ColourScale scale(scene_);
    std::array<Colour, 255> palette{};
    for (std::size_t index = 0; index < palette.size(); ++index)
      palette[index] = blend(scale.colours, static_cast<double>(index) / (palette.size() - 1));
    const auto colour_at = [&](double share) {
      return palette[share > 0 ? std::lround(std::min(share, 1.0) * (palette.size() - 1)) : 0];
    };

    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      const int y = y_of(static_cast<double>(lane)), height = y_of(static_cast<double>(lane) + 1 + 1e-9) - y;
      for (int x = 0; x < plot_.width; ++x) {
        const Extent extent = scene_.extents[x * lanes_ + lane];
        if (is_known(extent)) canvas_.fill({plot_.x + x, y, 1, height}, colour_at(scale.share_of(extent)));
      }
    }

    const Canvas::Box bar{plot_.right() + 10, plot_.y, 10, plot_.height};
    for (int y = 0; y < bar.height; ++y)
      canvas_.fill({bar.x, bar.y + y, bar.width, 1}, colour_at(1 - y / (bar.height - 1.0)));
    canvas_.frame(bar, ink);
    for (const double share : {0.0, 0.5, 1.0}) {
      text_.write(fmt::format("{:g}", scale.value_at(share)), bar.right() + text_gap,
                  bar.bottom() - static_cast<int>(share * bar.height), 0, ink);
    }
    const std::string& unit = scene_.lanes.unit();
    text_.write(
        scene_.view == View::heat_map ? unit : fmt::format("dB{}{}", unit.empty() ? "" : " over 1 ", unit),
        canvas_.all().width - text_gap, plot_.y - Typeface::height - 2, 1, ink);
  }

  void draw_dividers() {
    for (const LaneGroup& group : scene_.lanes.groups()) {
      if (group.first == 0) continue;
      // A solid line would look like a flat trace.
      const int dash = scene_.view == View::traces ? 5 : plot_.width;
      for (int x = plot_.x; x < plot_.right(); x += 2 * dash)
        canvas_.fill(
            {x, y_of(static_cast<double>(group.first) + 1e-9) - 1, std::min(dash, plot_.right() - x), 1},
            ink);
    }
  }

  void draw_marks() {
    for (const Mark& mark : scene_.marks) {
      const int x = x_of(mark.time_s);
      if (!mark.lane) {
        canvas_.fill({x, plot_.y - 2 * tick, 1, 2 * tick}, mark_colour);
        continue;
      }
      canvas_.ring(x, y_of(static_cast<double>(*mark.lane) + 0.5), tick,
                   scene_.view == View::traces ? mark_colour : heat_mark_colour);
    }
  }

  void draw_time_axis() {
    const double step = round_step(scene_.window_s * 90 / plot_.width);
    const int decimals = std::max(0, static_cast<int>(-std::floor(std::log10(step) + 1e-9)));
    const auto first = static_cast<std::int64_t>(std::max(std::ceil(scene_.first_s / step - 1e-9), 0.0));
    for (std::int64_t count = first; x_of(static_cast<double>(count) * step) <= plot_.right(); ++count) {
      const double time_s = static_cast<double>(count) * step;
      canvas_.fill({x_of(time_s), plot_.bottom(), 1, tick + 1}, ink);
      text_.write(fmt::format("{:.{}f}", time_s, decimals), x_of(time_s), plot_.bottom() + 13, 0.5, ink);
    }
    text_.write("Time (s)", plot_.x + plot_.width / 2, plot_.bottom() + 30, 0.5, ink);
  }

  void label_lane(const std::string& label, int y) {
    canvas_.fill({plot_.x - tick - 1, y, tick, 1}, ink);
    text_.write(label, plot_.x - text_gap - 1, y, 1, ink);
  }

  void draw_lane_axis() {
    text_.write(scene_.lanes.title(), text_gap, plot_.y - Typeface::height - 2, 0, ink);
    if (scene_.view == View::spectrogram) {
      const auto [bottom, top] = scene_.lanes.band_hz();
      const double step = round_step((top - bottom) * 40 / plot_.height);
      for (int count = 0; count * step <= top; ++count) {
        label_lane(
            fmt::format("{:g}", count * step),
            plot_.bottom() - static_cast<int>((count * step - bottom) / (top - bottom) * plot_.height));
      }
      return;
    }
    int free_y = canvas_.all().height;
    for (const LaneGroup& group : std::views::reverse(scene_.lanes.groups())) {
      for (const std::size_t lane : labelled_lanes(group)) {
        const int y = y_of(static_cast<double>(lane) + 0.5);
        if (y > free_y) continue;
        label_lane(scene_.lanes[lane].label, y);
        free_y = y - Typeface::height;
      }
    }
  }

  /// From the bottom up: the lanes at round depths from the tip on, or else at a round step.
  [[nodiscard]] std::vector<std::size_t> labelled_lanes(LaneGroup group) const {
    const double room = (lane_height_ > Typeface::height ? 1 : 2.5) * Typeface::height;
    const double lanes_apart = std::max(room / lane_height_, 1.0);
    const auto step = static_cast<std::size_t>(round_step(lanes_apart));
    std::vector<double> depths_um;
    for (std::size_t lane = group.first; lane < group.end; ++lane) {
      if (const auto depth_um = scene_.lanes[lane].depth_um) depths_um.push_back(*depth_um);
    }
    const double span_um = depths_um.empty() ? 0 : std::ranges::max(depths_um) - std::ranges::min(depths_um);
    const double step_um =
        round_step(std::max(span_um * lanes_apart / static_cast<double>(group.end - group.first), 1.0));
    std::vector<std::size_t> chosen;
    double last_mark = NAN;
    for (std::size_t lane = group.end; lane-- > group.first;) {
      const std::optional<double> depth_um = scene_.lanes[lane].depth_um;
      const double mark = std::floor(depth_um.value_or(NAN) / step_um);
      const std::size_t count = scene_.lanes.shows_bins() ? group.end - 1 - lane : lane - group.first;
      if (depth_um ? std::exchange(last_mark, mark) != mark : count % step == 0) chosen.push_back(lane);
    }
    return chosen;
  }

  const Scene& scene_;
  Canvas& canvas_;
  Typeface& text_;
  Canvas::Box plot_;
  std::size_t lanes_;
  double lane_height_;
};

}  // namespace

void Scene::centre() {
  const std::size_t count = lanes.size();
  for (std::size_t lane = 0; lane < count; ++lane) {
    double sum = 0, known = 0;
    for (std::size_t index = lane; index < extents.size(); index += count) {
      if (!is_known(extents[index])) continue;
      sum += (double{extents[index].minimum} + extents[index].maximum) / 2;
      ++known;
    }
    const auto mean = static_cast<float>(sum / std::max(known, 1.0));
    for (std::size_t index = lane; index < extents.size(); index += count)
      extents[index] = {extents[index].minimum - mean, extents[index].maximum - mean};
  }
}

double Scene::fitting_scale() const {
  std::vector<float> sizes;
  for (const Extent extent : extents) {
    const float size = view == View::spectrogram ? extent.maximum : std::max(extent.maximum, -extent.minimum);
    if (is_known(extent) && std::isfinite(size) && (size > 0 || view == View::spectrogram))
      sizes.push_back(size);
  }
  if (sizes.empty()) return 1;
  if (view == View::spectrogram) return 10 * std::ceil(std::ranges::max(sizes) / 10);
  if (quantity != Quantity::waveform) {
    const auto high = sizes.begin() + std::ssize(sizes) * 99 / 100;
    std::ranges::nth_element(sizes, high);
    return round_step(*high * (view == View::traces ? 1.05 : 1));
  }
  const auto usual = sizes.begin() + std::ssize(sizes) * 9 / 10;
  std::ranges::nth_element(sizes, usual);
  return round_step(*usual * (view == View::traces ? 2.5 : 3));
}

Canvas::Box plot_box(int width, int height) {
  constexpr int left = 72, top = 26, right = 80, bottom = 42;
  return {left, top, width - left - right, height - top - bottom};
}

void paint(const Scene& scene, Canvas& canvas) { Painter(scene, canvas).run(); }

}  // namespace dsp
