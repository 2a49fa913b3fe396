#include "core/sort/match/peak_finder.h"

#include <array>
#include <cmath>
#include <cstring>

#include "core/device/transfers.h"

namespace dsp::sorting {
namespace {

constexpr std::array peak_widths_um{10.0F, 28.0F};
constexpr float peak_threshold = 5, peak_radius_um = 45;
constexpr double peak_radius_s = 0.3e-3, crowd_reach_s = 10e-3;
constexpr std::ptrdiff_t min_crowd = 14;

/// Its output on noise has variance 1.
SparseRow matched_row(const Scene& scene, std::uint32_t centre, float width_um) {
  const Sites& sites = scene.sites;
  const SiteRange range = sites.around(sites.shank_of[centre], sites.y_um[centre], 2.5F * width_um);
  Waveform bump(range);
  for (std::uint32_t site = range.first; site < range.end; ++site) {
    const float distance = sites.distance_um(site, sites.x_um[centre], sites.y_um[centre]) / width_um;
    bump[site][0] = std::exp(-0.5F * distance * distance);
  }
  const SiteRange reach =
      scene.noise.precision().columns(range.first) | scene.noise.precision().columns(range.end - 1);
  const Waveform weighted = scene.noise.precision().times(bump, reach);
  const float length = std::sqrt(scored_dot(bump, weighted));
  SparseRow row;
  for (std::uint32_t site = reach.first; site < reach.end; ++site) row.add(site, weighted[site][0] / length);
  return row;
}

/// An artefact is a crowd of peaks of like size, more than any cells fire in one place within `reach`.
std::vector<Peak> without_crowds(const std::vector<Peak>& peaks, const Sites& sites, std::uint32_t reach) {
  std::vector<Peak> kept;
  auto first = peaks.begin(), end = peaks.begin();
  for (const Peak& peak : peaks) {
    while (first->start + reach < peak.start) ++first;
    while (end != peaks.end() && end->start < peak.start + reach) ++end;
    const auto is_alike = [&](const Peak& other) {
      return sites.shank_of[other.site] == sites.shank_of[peak.site] && other.size > peak.size / 2 &&
             std::abs(sites.y_um[other.site] - sites.y_um[peak.site]) <= peak_radius_um;
    };
    if (std::count_if(first, end, is_alike) < min_crowd) kept.push_back(peak);
  }
  return kept;
}

}  // namespace

PeakFinder::PeakFinder(Stream& stream, const Scene& scene)
    : stream_(stream),
      scene_(scene),
      in_time_(stream, scene.basis.window.scored_length),
      in_space_(stream),
      kernel_(stream.device(), kernels::local_peaks),
      filtered_(stream.device()),
      scores_(stream.device()),
      collector_(stream, scene.sites.count() * peak_widths_um.size(), 1) {
  const BasisWindow& window = scene.basis.window;
  in_time_.set(1, [&](std::size_t tap, std::size_t /*channel*/) {
    return scene.basis.filters(window.first_scored + window.scored_length - 1 - static_cast<int>(tap), 0);
  });
  std::vector<std::uint32_t> near;
  for (std::uint32_t site = 0; site < scene.sites.count(); ++site) {
    const SiteRange range =
        scene.sites.around(scene.sites.shank_of[site], scene.sites.y_um[site], peak_radius_um);
    for (std::size_t width = 0; width < peak_widths_um.size(); ++width)
      near.insert(near.end(),
                  {word(range.first * peak_widths_um.size()), word(range.end * peak_widths_um.size())});
  }
  near_ = upload(stream, near);
  take_noise();
}

void PeakFinder::take_noise() {
  SparseMatrix matrix;
  for (std::uint32_t site = 0; site < scene_.sites.count(); ++site) {
    for (const float width_um : peak_widths_um) matrix.push_back(matched_row(scene_, site, width_um));
  }
  in_space_.set(matrix, scene_.sites.count());
}

void PeakFinder::start(const Block& window) {
  const BasisWindow& basis = scene_.basis.window;
  const std::size_t columns = window.channels * peak_widths_um.size(),
                    radius = std::max<std::int64_t>(scene_.rate.frames(peak_radius_s), 1);
  // The filter is padded at its old end.
  const std::size_t padding = in_time_.span() - basis.scored_length,
                    frames = window.frames() - basis.length - padding - 1;
  const Block filtered{filtered_.take<float>(frames * window.channels), window.channels},
      scores{scores_.take<float>(frames * columns), columns};
  in_time_.run(window.part(basis.first_scored, frames + in_time_.span() - 1), filtered);
  in_space_.run(filtered, scores);
  const Buffer<std::uint32_t> found = collector_.new_list(divide_up(frames, radius) * window.channels);
  Launch launch(stream_);
  launch.run(kernel_,
             {.x = launch.in(scores.samples),
              .near = launch.in(near_),
              .found = launch.out(found),
              .frames = word(frames),
              .columns = word(columns),
              .radius = word(radius),
              .threshold = peak_threshold},
             Grid::per_sample(frames, columns));
  collector_.submit(found, static_cast<std::int64_t>(padding), 0);
  ++pending_;
}

std::vector<Peak> PeakFinder::finish() {
  Events events;
  collector_.collect(--pending_, events);
  std::vector<Peak> all;
  for (std::size_t index = 0; const Event& event : events.records) {
    float offset = 0;
    std::memcpy(&offset, &events.more[sizeof offset * index++], sizeof offset);
    all.push_back({word(event.frame * kernels::spike_phases + std::lround(offset * kernels::spike_phases)),
                   word(event.channel / peak_widths_um.size()), std::abs(event.amplitude)});
  }
  std::ranges::stable_sort(all, {}, &Peak::start);

  // A spike's side lobes, and its far field, are peaks too. They are much smaller than the spike.
  const Sites& sites = scene_.sites;
  const auto reach = word(scene_.rate.frames(2e-3) * kernels::spike_phases);
  const auto hides = [&](const Peak& large, const Peak& small) {
    return large.size > 1.5F * small.size && sites.shank_of[large.site] == sites.shank_of[small.site] &&
           large.size * std::exp(-std::abs(sites.y_um[large.site] - sites.y_um[small.site]) / 70) >
               1.5F * small.size;
  };
  std::vector<Peak> kept;
  auto first = all.begin(), end = all.begin();
  for (const Peak& peak : all) {
    while (first->start + reach < peak.start) ++first;
    while (end != all.end() && end->start < peak.start + reach) ++end;
    if (std::none_of(first, end, [&](const Peak& other) { return hides(other, peak); })) kept.push_back(peak);
  }
  return without_crowds(kept, sites, word(scene_.rate.frames(crowd_reach_s) * kernels::spike_phases));
}

}  // namespace dsp::sorting
