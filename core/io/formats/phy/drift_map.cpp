#include "core/io/formats/phy/drift_map.h"

#include <fmt/format.h>

#include "core/io/formats/phy/figure.h"

namespace dsp::phy {
namespace {

using Point = Figure::Point;
using Units = std::vector<std::size_t>;

constexpr double figure_px = 1180, left_px = 62, right_px = 960, top_px = 10, ticks_px = 42;

/// The least and the greatest of some values.
struct Extent {
  double low = HUGE_VAL, high = -HUGE_VAL;

  void cover(double value) { *this = {std::min(low, value), std::max(high, value)}; }
  [[nodiscard]] double size() const { return high - low; }
};

std::pair<Extent, Extent> extent_of(const std::vector<Channels::Site>& sites) {
  Extent x, y;
  for (const Channels::Site& site : sites) {
    x.cover(site.x_um);
    y.cover(site.y_um);
  }
  return {x, y};
}

template <class Test>
std::vector<Channels::Site> sites_on(const JudgedSorting& sorting, const Test& is_shank) {
  std::vector<Channels::Site> sites;
  std::ranges::copy_if(sorting.channels.sites, std::back_inserter(sites), is_shank, &Channels::Site::shank);
  return sites;
}

template <class Test>
Units units_on(const JudgedSorting& sorting, const Test& is_shank) {
  Units units;
  std::ranges::copy_if(sorting.units, std::back_inserter(units), is_shank, [&](std::size_t unit) {
    return sorting.channels.site_of(sorting.sorted.units[unit].peak_channel).shank;
  });
  return units;
}

/// The sorted frames, one after another, with the pauses left out.
class TimeAxis {
 public:
  explicit TimeAxis(const JudgedSorting& sorting)
      : sorting_(sorting),
        frames_{0, static_cast<double>(sorting.frames()), left_px, right_px},
        seconds_{sorting.signal.rate.seconds(sorting.segments[0].frames.first),
                 sorting.signal.rate.seconds(sorting.segments[0].frames.first + sorting.frames()), left_px,
                 right_px} {}

  [[nodiscard]] const Axis& frames() const { return frames_; }

  /// The curve of a function of the recording's time.
  template <class Height>
  [[nodiscard]] std::vector<Point> curve(const Height& height_px) const {
    constexpr std::int64_t steps = 450;
    std::vector<Point> points;
    for (std::int64_t step = 0; step <= steps; ++step) {
      const std::int64_t frame = sorting_.frames() * step / steps;
      const StoredSegment& segment =
          *std::prev(std::ranges::upper_bound(sorting_.segments, frame, {}, &StoredSegment::stored_frame));
      points.push_back(
          {frames_(static_cast<double>(frame)),
           height_px(sorting_.signal.rate.seconds(frame - segment.stored_frame + segment.frames.first))});
    }
    return points;
  }

  void draw(Figure& figure, const Axis& y, bool has_ticks) const {
    constexpr std::size_t max_pauses = 100;
    const std::vector<StoredSegment>& segments = sorting_.segments;
    for (std::size_t index = 1; index < segments.size() && segments.size() <= max_pauses; ++index) {
      const double x = frames_(static_cast<double>(segments[index].stored_frame));
      figure.line(std::array{Point{x, y.low_px}, Point{x, y.high_px}}, "pause");
    }
    figure.frame(frames_, y);
    if (has_ticks)
      figure.x_ticks(seconds_, y, segments.size() > 1 ? "Time (s), without the pauses" : "Time (s)");
  }

 private:
  const JudgedSorting& sorting_;
  Axis frames_, seconds_;
};

/// The centre of the waveform's power.
Point centre_of(const JudgedSorting& sorting, std::size_t unit) {
  const Channels::Site& peak = sorting.channels.site_of(sorting.sorted.units[unit].peak_channel);
  double total = 0;
  Point sum{0, 0};
  for (const std::uint32_t channel : sorting.sorted.units[unit].feature_channels) {
    const auto [low, high] = std::ranges::minmax(waveform_on(sorting.sorted, unit, channel));
    const double weight = std::pow(high - low, 2);
    total += weight;
    sum = {sum.x + weight * sorting.channels.site_of(channel).x_um,
           sum.y + weight * sorting.channels.site_of(channel).y_um};
  }
  return total > 0 ? Point{sum.x / total, sum.y / total} : Point{peak.x_um, peak.y_um};
}

/// Each unit is a link to its card, and grows with its signal-to-noise ratio.
void draw_probe(Figure& figure, const JudgedSorting& sorting, const std::vector<Channels::Site>& sites,
                const Units& units, const Axis& y, bool uses_depths) {
  const Extent across = extent_of(sites).first;
  const double margin_um = std::max(across.size() / 8, 10.0);
  const Axis x{across.low - margin_um, across.high + margin_um, right_px + 24, figure_px - 14};
  std::vector<Point> sorted, unsorted;
  for (const Channels::Site& site : sites)
    (sorting.sorted.noise.at(site.input) > 0 ? sorted : unsorted).push_back({x(site.x_um), y(site.y_um)});
  figure.dots(sorted, "site");
  figure.dots(unsorted, "site bad");
  for (const std::size_t unit : units) {
    const UnitQuality& quality = sorting.qualities[unit];
    const Point centre = centre_of(sorting, unit);
    const double depth_um = uses_depths && std::isfinite(quality.depth_um) ? quality.depth_um : centre.y;
    figure.add(fmt::format(
        R"(<a href="#unit-{0}" class="{1}"><circle cx="{2:.0f}" cy="{3:.0f}" r="{4:.1f}"/><title>Unit {0}, {1}</title></a>)",
        unit, label_name(quality.label), x(centre.x), y(std::clamp(depth_um, y.low, y.high)),
        std::clamp(std::sqrt(std::isfinite(quality.snr) ? quality.snr : 0), 2.5, 6.0)));
  }
  figure.frame(x, y);
  if (sorting.channels.has_positions) figure.x_ticks(x, y, "x (µm)");
}

/// One curve for each of up to 8 depths, from blue at the tip to red at the top.
void draw_displacements(Figure& figure, const TimeAxis& time, const Motion& motion, double top) {
  constexpr std::size_t max_curves = 8;
  const auto [low, high] = std::ranges::minmax(motion.displacements_um);
  const double margin_um = std::max((high - low) / 12, 1.0);
  const Axis y{low - margin_um, high + margin_um, top + 130, top};
  const std::size_t curves = std::min(motion.depths_um.size(), max_curves),
                    last = std::max<std::size_t>(curves - 1, 1);
  for (std::size_t index = 0; index < curves; ++index) {
    const double depth_um = motion.depths_um[index * (motion.depths_um.size() - 1) / last];
    const std::string colour = fmt::format("hsl({},70%,45%)", curves > 1 ? 215 + 145 * index / last : 360);
    figure.line(time.curve([&](double time_s) { return y(motion.at(time_s, depth_um)); }), "curve", colour);
    const Point key{right_px + 24, y.low_px - 8 - 16 * static_cast<double>(index)};
    figure.line(std::array{key, Point{key.x + 20, key.y}}, "curve", colour);
    figure.label({key.x + 26, key.y + 4}, curves > 1 ? fmt::format("at {:.0f} µm", depth_um) : "whole shank",
                 "start");
  }
  time.draw(figure, y, true);
  figure.y_ticks(time.frames(), y, "Drift (µm)");
}

}  // namespace

std::vector<std::size_t> long_shanks(const JudgedSorting& sorting) {
  constexpr std::size_t min_sites = 8;
  constexpr double min_length_um = 60;
  std::vector<std::size_t> shanks;
  for (std::size_t shank = 0; sorting.channels.has_positions && shank < sorting.sorted.shanks.size();
       ++shank) {
    const auto sites = sites_on(sorting, [&](std::size_t other) { return other == shank; });
    if (!sorting.sorted.shanks[shank].motion.is_still() ||
        (sites.size() >= min_sites && extent_of(sites).second.size() >= min_length_um))
      shanks.push_back(shank);
  }
  return shanks;
}

std::string drift_map(const JudgedSorting& sorting, std::size_t shank) {
  const auto is_shank = [&](std::size_t other) { return other == shank; };
  const std::vector<Channels::Site> sites = sites_on(sorting, is_shank);
  const Units units = units_on(sorting, is_shank);
  const Motion& motion = sorting.sorted.shanks[shank].motion;
  const Extent depths = extent_of(sites).second;
  const double height_px = std::round(std::clamp(0.8 * depths.size(), 260.0, 1200.0)), margin_um = 25;
  const Axis y{depths.low - margin_um, depths.high + margin_um, top_px + height_px, top_px};
  const TimeAxis time(sorting);
  Figure figure(figure_px, y.low_px + ticks_px + (motion.is_still() ? 0 : 130 + ticks_px), "Drift map");

  InkRaster raster(time.frames(), y);
  for (const std::size_t unit : units) {
    const SpikeTrain& train = sorting.trains[unit];
    for (std::size_t spike = 0; spike < train.size(); ++spike)
      raster.add(static_cast<double>(train.frames[spike]), y(train.depths_um[spike]),
                 std::abs(train.amplitudes[spike]));
  }
  raster.draw(figure);
  const int lines = motion.is_still() ? 0 : static_cast<int>(height_px / 100) + 1;
  for (int line = 0; line < lines; ++line) {
    const double depth_um = std::lerp(depths.low, depths.high, (line + 0.5) / lines);
    figure.line(time.curve([&](double time_s) {
      return y(std::clamp(depth_um + motion.at(time_s, depth_um), y.low, y.high));
    }),
                "curve estimate");
  }
  time.draw(figure, y, true);
  figure.y_ticks(time.frames(), y, "Position along the shank (µm)");
  draw_probe(figure, sorting, sites, units, y, true);
  std::string drift = "No drift was estimated.";
  if (!motion.is_still()) {
    draw_displacements(figure, time, motion, y.low_px + ticks_px);
    const auto [low, high] = std::ranges::minmax(motion.displacements_um);
    drift = fmt::format(
        "The red lines are the estimated drift, which spans {:.0f} µm. Each band is a unit, and one that "
        "breaks off was lost or fell silent.",
        high - low);
  }
  return fmt::format(
      "<h2>Drift and units{}</h2><p>Left: every sorted spike at its time and position; large and frequent "
      "ones are darker. {} Right: the units among the sites. Click one to see it.</p>{}\n",
      sorting.sorted.shanks.size() > 1 ? fmt::format(" on shank {}", shank) : "", drift, figure.svg());
}

std::string unit_raster(const JudgedSorting& sorting) {
  const std::vector<std::size_t> mapped = long_shanks(sorting);
  const auto is_short = [&](std::size_t shank) { return std::ranges::count(mapped, shank) == 0; };
  const Units units = units_on(sorting, is_short);
  if (units.empty()) return "";
  const auto count = static_cast<double>(units.size());
  const double row_px = std::clamp(std::floor(600 / count), 2.0, 24.0),
               height_px = std::max(row_px * count, 120.0);
  const Axis y{-0.5, count - 0.5, top_px + height_px, top_px};
  const TimeAxis time(sorting);
  Figure figure(figure_px, y.low_px + ticks_px, "Spikes of each unit");

  InkRaster raster(time.frames(), y);
  const auto label_step = static_cast<std::size_t>(std::ceil(14 / row_px));
  const int reach_px = static_cast<int>(row_px / 3);
  for (std::size_t row = 0; row < units.size(); ++row) {
    const double y_px = y(static_cast<double>(row));
    for (const std::int64_t frame : sorting.trains[units[row]].frames) {
      for (int shift = -reach_px; shift <= reach_px; ++shift)
        raster.add(static_cast<double>(frame), y_px + shift, 1);
    }
    if (row % label_step == 0)
      figure.label({left_px - 7, y_px + 4}, fmt::format("Unit {}", units[row]), "end");
  }
  raster.draw(figure);
  time.draw(figure, y, true);
  const std::vector<Channels::Site> sites = sites_on(sorting, is_short);
  const Extent depths = extent_of(sites).second;
  const double margin_um = std::max(depths.size() / 12, 10.0);
  draw_probe(figure, sorting, sites, units,
             {depths.low - margin_um, depths.high + margin_um, y.low_px, y.high_px}, false);
  return fmt::format(
      "<h2>Spikes and units</h2><p>Left: the spikes of each unit. These electrodes cannot show drift. "
      "Right: the units among the sites{}. Click one to see it.</p>{}\n",
      sorting.channels.has_positions ? "" : ", which have no positions and stand in a column for each group",
      figure.svg());
}

}  // namespace dsp::phy
