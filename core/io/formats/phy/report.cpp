#include "core/io/formats/phy/report.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <numeric>
#include <set>

#include "core/io/formats/phy/drift_map.h"
#include "core/io/formats/phy/figure.h"

namespace dsp::phy {
namespace {

constexpr std::string_view style_sheet = R"css(
:root { color-scheme: light; }
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1180px; margin: 0 auto;
  padding: 16px 20px 60px; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 12px 0 16px; }
h2 { font-size: 18px; margin: 32px 0 6px; }
p { margin: 6px 0 10px; color: #4a5568; }
code { font: 13px ui-monospace, monospace; }
.good { --tint: #13795b; } .mua { --tint: #b26a00; } .noise { --tint: #7b8494; } .unsorted { --tint: #8a63b8; }
.totals { display: flex; flex-wrap: wrap; gap: 10px; }
.totals div { flex: 1; min-width: 100px; padding: 8px 14px; border-radius: 8px; background: #f2f4f7; color: #4a5568; }
.totals b { display: block; font-size: 22px; white-space: nowrap; color: var(--tint, #1c2430); }
.warnings { margin: 0; padding: 10px 14px 10px 32px; border-radius: 8px; background: #fff4dc; max-height: 320px;
  overflow-y: auto; }
svg { max-width: 100%; height: auto; display: block; }
text { font-size: 11px; fill: #4a5568; text-anchor: middle; }
.start { text-anchor: start; } .end { text-anchor: end; }
.frame { fill: none; stroke: #b8bfca; }
.curve { fill: none; stroke-width: 1.4; }
.estimate { stroke: #f0101c; stroke-width: 1.8; }
.pause { stroke: #2b6cb0; stroke-dasharray: 4 3; }
.dots { stroke-linecap: round; stroke-width: 2.4; stroke: var(--tint); opacity: .55; }
.site { stroke: #c4cad4; stroke-width: 4; stroke-linecap: square; opacity: 1; } .bad { stroke: #e0202a; }
circle { fill: var(--tint); fill-opacity: .75; stroke: #fff; stroke-width: .6; }
.trace path { fill: none; stroke: var(--tint); stroke-width: 1.1; vector-effect: non-scaling-stroke; }
.trace path:last-child { stroke: #1c2430; }
.bars { fill: var(--tint); } .refractory { fill: #fde3e3; }
label { margin: 0 16px 0 4px; cursor: pointer; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(520px, 100%), 1fr)); gap: 12px; margin-top: 12px; }
article { border: 1px solid #dde1e8; border-left: 4px solid var(--tint); border-radius: 6px; padding: 8px 10px;
  content-visibility: auto; contain-intrinsic-size: auto 205px; scroll-margin: 30vh; }
article:target { outline: 2px solid var(--tint); display: block !important; }
article h3 { font-size: 15px; margin: 0; } article h3 span { color: var(--tint); font-weight: 400; margin-left: 8px; }
article p { font-size: 12px; margin: 0 0 2px; }
#good:checked ~ .cards > :not(.good), #mua:checked ~ .cards > :not(.mua), #noise:checked ~ .cards > :not(.noise),
#unsorted:checked ~ .cards > :not(.unsorted) { display: none; }
)css";

constexpr double card_px = 550, plot_top_px = 6, plot_bottom_px = 122, caption_px = 138;

/// "1 234 567", with narrow spaces.
std::string grouped_digits(std::size_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{}\u202F{:03}", grouped_digits(number / 1000), number % 1000);
}

std::string three_digits(double value) {
  return std::abs(value) >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string unit_of(const JudgedSorting& sorting, std::size_t unit) {
  const std::string& name = sorting.signal.table[sorting.sorted.units[unit].peak_channel].unit;
  return name == "uV" ? "µV" : name;
}

/// The strongest channels, in the order in which they lie on the probe.
void draw_waveform(Figure& figure, const JudgedSorting& sorting, std::size_t unit) {
  constexpr double width_px = 170, steps = 100;
  constexpr std::size_t max_channels = 8;
  const SortedUnits& sorted = sorting.sorted;
  const std::uint32_t peak_channel = sorted.units[unit].peak_channel;
  std::vector<std::uint32_t> channels{peak_channel};
  for (const std::uint32_t channel : sorted.units[unit].feature_channels) {
    if (channel != peak_channel && channels.size() < max_channels) channels.push_back(channel);
  }
  std::set<double> columns, rows;
  for (const std::uint32_t channel : channels) {
    columns.insert(sorting.channels.site_of(channel).x_um);
    rows.insert(sorting.channels.site_of(channel).y_um);
  }
  const auto [low, high] = std::ranges::minmax(waveform_on(sorted, unit, peak_channel));
  if (!(high > low)) return;
  const auto first = static_cast<std::size_t>(std::max<std::int64_t>(
      static_cast<std::int64_t>(sorted.peak_frame) - sorting.signal.rate.frames(0.0007), 0));
  const std::size_t end = std::min<std::size_t>(first + sorting.signal.rate.frames(0.002) + 1, sorted.frames);
  const double column_px = width_px / static_cast<double>(columns.size()),
               span_px = std::clamp(210.0 / static_cast<double>(rows.size() + 1), 30.0, 110.0);
  // Whichever row has the peak, its trace stays inside the plot.
  const Axis y{0, static_cast<double>(rows.size() - 1), plot_bottom_px + span_px * low / (high - low),
               plot_top_px + span_px * high / (high - low)};
  figure.add(R"(<g class="trace">)");
  for (auto channel = channels.rbegin(); channel != channels.rend(); ++channel) {
    const Channels::Site& site = sorting.channels.site_of(*channel);
    const std::vector<float> waveform = waveform_on(sorted, unit, *channel);
    const auto level = [&](std::size_t frame) {
      return std::lround(-steps * waveform[frame] / (high - low));
    };
    std::string path = fmt::format("M0 {}l", level(first));
    for (std::size_t frame = first + 1; frame < end; ++frame) {
      const long rise = level(frame) - level(frame - 1);
      path += fmt::format("1{}{} ", rise < 0 ? "" : " ", rise);
    }
    figure.add(
        fmt::format(R"svg(<path transform="translate({:.0f} {:.0f})scale({:.3g} {:.3g})" d="{}"/>)svg",
                    column_px * static_cast<double>(std::distance(columns.begin(), columns.find(site.x_um))),
                    y(static_cast<double>(std::distance(rows.begin(), rows.find(site.y_um)))),
                    0.92 * column_px / static_cast<double>(end - first), span_px / steps, path));
  }
  figure.add("</g>");
  figure.label({width_px / 2, caption_px},
               fmt::format("2 ms, {} {} peak to peak", three_digits(high - low), unit_of(sorting, unit)));
}

void draw_autocorrelogram(Figure& figure, const JudgedSorting& sorting, std::size_t unit) {
  constexpr std::size_t bins = 25;
  const std::vector<double> counts = autocorrelogram(
      sorting.trains[unit].frames, std::max<std::int64_t>(sorting.signal.rate.frames(0.001), 1), bins);
  constexpr double middle_px = 265, bin_px = 3;
  const Axis y{0, std::max(std::ranges::max(counts), 1.0), plot_bottom_px, plot_top_px};
  figure.add(fmt::format(R"(<rect class="refractory" x="{}" y="{}" width="{}" height="{}"/>)",
                         middle_px - bin_px, plot_top_px, 2 * bin_px, plot_bottom_px - plot_top_px));
  std::string path = fmt::format("M{} {}", middle_px - bins * bin_px, plot_bottom_px);
  for (std::size_t bin = 0; bin < 2 * bins; ++bin)
    path += fmt::format("V{}h{}", std::lround(y(counts[bin < bins ? bins - 1 - bin : bin - bins])), bin_px);
  figure.add(fmt::format(R"(<path class="bars" d="{}V{}"/>)", path, plot_bottom_px));
  figure.frame({0, 1, middle_px - bins * bin_px, middle_px + bins * bin_px}, y);
  figure.label({middle_px, caption_px}, "Autocorrelogram, ±25 ms");
}

/// Evenly spaced spikes, so that their density shows the firing rate.
void draw_amplitudes(Figure& figure, const JudgedSorting& sorting, std::size_t unit) {
  constexpr std::size_t max_dots = 250;
  const SpikeTrain& train = sorting.trains[unit];
  const double median = sorting.qualities[unit].amplitude_median;
  const Axis x{0, static_cast<double>(sorting.frames()), 386, card_px - 2};
  const Axis y{0, train.size() > 0 ? 2 * std::abs(median) : 1, plot_bottom_px, plot_top_px};
  const std::size_t count = std::min(train.size(), max_dots);
  std::vector<Figure::Point> dots;
  for (std::size_t dot = 0; dot < count; ++dot) {
    const std::size_t spike = dot * train.size() / count;
    const double amplitude = median < 0 ? -train.amplitudes[spike] : train.amplitudes[spike];
    dots.push_back({x(static_cast<double>(train.frames[spike])), y(std::clamp(amplitude, y.low, y.high))});
  }
  figure.dots(dots, "");
  figure.frame(x, y);
  if (count > 0) {
    for (const double value : y.ticks(30))
      figure.label({x.low_px - 4, y(value) + 4}, fmt::format("{:g}", value), "end");
  }
  const std::string name = unit_of(sorting, unit);
  figure.label({(x.low_px + x.high_px) / 2, caption_px},
               fmt::format("Amplitude{} over time", name.empty() ? "" : " (" + name + ")"));
}

std::string unit_card(const JudgedSorting& sorting, std::size_t unit) {
  const UnitQuality& quality = sorting.qualities[unit];
  std::vector<std::string> facts{
      "channel " + sorting.signal.table[sorting.sorted.units[unit].peak_channel].name,
      grouped_digits(sorting.trains[unit].size()) + " spikes"};
  if (std::isfinite(quality.firing_rate)) facts.push_back(three_digits(quality.firing_rate) + " Hz");
  if (std::isfinite(quality.snr)) facts.push_back(fmt::format("SNR {:.1f}", quality.snr));
  if (std::isfinite(quality.rp_contamination))
    facts.push_back(fmt::format("contamination {:.0f}%", 100 * quality.rp_contamination));
  if (std::isfinite(quality.amplitude_cutoff))
    facts.push_back(fmt::format("missing {:.0f}%", 100 * quality.amplitude_cutoff));
  Figure figure(card_px, caption_px + 4, fmt::format("Unit {}", unit));
  draw_waveform(figure, sorting, unit);
  draw_autocorrelogram(figure, sorting, unit);
  draw_amplitudes(figure, sorting, unit);
  return fmt::format(
      R"(<article id="unit-{0}" class="{1}"><h3>Unit {0} <span>{1}{2}{3}</span></h3><p>{4}</p>{5}</article>)"
      "\n",
      unit, label_name(quality.label), quality.reason.empty() ? "" : ": ", quality.reason,
      html_text(fmt::format("{}", fmt::join(facts, " · "))), figure.svg());
}

std::string totals_html(const JudgedSorting& sorting) {
  std::string html;
  const auto add = [&](std::string_view style, const std::string& number, std::string_view name) {
    html += fmt::format(R"(<div class="{}"><b>{}</b> {}</div>)", style, number, name);
  };
  add("", grouped_digits(sorting.units.size()), sorting.units.size() == 1 ? "unit" : "units");
  for (const UnitLabel label : unit_labels) {
    if (label != UnitLabel::unsorted || sorting.count_of(label) > 0)
      add(label_name(label), grouped_digits(sorting.count_of(label)), label_name(label));
  }
  std::size_t spikes = 0;
  for (const SpikeTrain& train : sorting.trains) spikes += train.size();
  add("", grouped_digits(spikes), "spikes");
  const double duration_s = sorting.signal.rate.seconds(sorting.frames());
  add("", duration_s < 600 ? three_digits(duration_s) + " s" : three_digits(duration_s / 60) + " min",
      fmt::format("at {:g} kHz", sorting.signal.rate.hz() / 1000));
  add("", grouped_digits(std::ranges::count_if(sorting.sorted.noise, [](double noise) { return noise > 0; })),
      "electrodes");
  return fmt::format(R"(<div class="totals">{}</div>)", html);
}

std::string warnings_html(const std::vector<std::string>& warnings) {
  std::string html;
  for (const std::string& warning : warnings) html += fmt::format("<li>{}</li>\n", html_text(warning));
  return "<h2>Warnings</h2>" +
         (html.empty() ? "<p>None.</p>" : fmt::format(R"(<ul class="warnings">{}</ul>)", html));
}

std::string preprocessing_html(const JudgedSorting& sorting) {
  const std::string& stages = sorting.sorted.preprocessing;
  std::string html =
      fmt::format("<h2>Preprocessing</h2><p>{}</p>",
                  stages.empty() ? "None." : fmt::format("<code>{}</code>", html_text(stages)));
  std::vector<std::string> left_out;
  for (std::size_t index = 0; const Channel& channel : sorting.signal.table) {
    if (sorting.sorted.noise.at(index++) == 0 && channel.is_electrode())
      left_out.push_back(html_text(channel.name));
  }
  if (!left_out.empty())
    html += fmt::format("<p>These electrodes were not sorted, and are red below: {}.</p>",
                        fmt::join(left_out, ", "));
  return html;
}

/// The style sheet makes these buttons hide the other cards.
std::string label_buttons(const JudgedSorting& sorting) {
  const auto button = [](std::string_view name, std::size_t count, bool is_chosen) {
    return fmt::format(R"(<input type="radio" name="shown" id="{0}"{2}><label for="{0}">{0} ({1})</label>)",
                       name, count, is_chosen ? " checked" : "");
  };
  std::string html = button("all", sorting.units.size(), true);
  for (const UnitLabel label : unit_labels) {
    if (const std::size_t count = sorting.count_of(label); count > 0)
      html += button(label_name(label), count, false);
  }
  return html;
}

}  // namespace

std::string report_html(const JudgedSorting& sorting, const std::vector<std::string>& warnings,
                        const Arena& arena) {
  // The overviews take longest, so they start first.
  const std::vector<std::size_t> shanks = long_shanks(sorting);
  const std::size_t overviews = shanks.size() + 1;
  std::vector<std::string> parts(overviews + sorting.units.size());
  arena.for_each(parts.size(), [&](std::size_t part) {
    parts[part] = part < shanks.size() ? drift_map(sorting, shanks[part])
                  : part < overviews   ? unit_raster(sorting)
                                       : unit_card(sorting, sorting.units[part - overviews]);
  });
  const std::vector<std::string>& paths = sorting.raw.paths();
  const std::string title =
      paths.empty() ? "Spike sorting"
                    : fmt::format("Spike sorting of {}{}",
                                  html_text(std::filesystem::path(paths[0]).filename().string()),
                                  paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1>
{2}
{3}
{4}
{5}<h2>Units</h2>
<p>The labels are automatic: <b>good</b> looks like one cell, <b>mua</b> may mix cells or miss spikes, and <b>noise</b> has a
waveform that no cell makes. All metrics are in cluster_metrics.tsv.</p>
{6}
<div class="cards">
{7}</div></body></html>
)",
                     title, style_sheet, totals_html(sorting), warnings_html(warnings),
                     preprocessing_html(sorting), fmt::join(std::span(parts).first(overviews), ""),
                     label_buttons(sorting), fmt::join(std::span(parts).subspan(overviews), ""));
}

}  // namespace dsp::phy
