#include "core/sort/model/outline.h"

#include <map>
#include <numeric>

#include "core/signal/sorted_units.h"

namespace dsp::sorting {

Outline::Outline(const Scene& scene, const Unit& unit) : waveform(unit.at(unit.usual_drift_um)) {
  const SiteRange range = waveform.range;
  float top = -1;
  for (std::uint32_t site = range.first; site < range.end; ++site) {
    int frame = 0;
    const float size = (scene.basis.shapes * waveform[site]).cwiseAbs().maxCoeff(&frame);
    const float rank = !scene.is_bad.empty() && scene.is_bad[site] ? 0 : size;
    if (rank > top) std::tie(top, peak_site, peak_frame) = std::tuple(rank, site, frame);
  }
  const Sites& sites = scene.sites;
  const SiteRange near = sites.around(unit.shank, sites.y_um[peak_site], 200, 8 * spike_feature_channels) |
                         SiteRange{peak_site, peak_site + 1};
  feature_sites.resize(near.size());
  std::iota(feature_sites.begin(), feature_sites.end(), near.first);
  std::ranges::stable_sort(feature_sites, {}, [&](std::uint32_t site) {
    return std::tuple(site != peak_site, range.holds(site) ? -waveform[site].squaredNorm() : 0,
                      sites.distance_um(site, sites.x_um[peak_site], sites.y_um[peak_site]));
  });
  feature_sites.resize(std::min<std::size_t>(near.size(), spike_feature_channels));
  feature_range = {std::ranges::min(feature_sites), std::ranges::max(feature_sites) + 1};
}

std::vector<std::size_t> leaders_of(const std::vector<Unit>& units) {
  std::map<std::int32_t, std::size_t> by_number;
  for (std::size_t index = 0; index < units.size(); ++index) {
    std::size_t& leader = by_number.emplace(units[index].id, index).first->second;
    if (units[index].rate_hz > units[leader].rate_hz) leader = index;
  }
  std::vector<std::size_t> leaders;
  for (const Unit& unit : units) leaders.push_back(by_number[unit.id]);
  return leaders;
}

}  // namespace dsp::sorting
