#include "core/sort/model/sites.h"

#include <cmath>
#include <numbers>

namespace dsp::sorting {

Sites::Sites(const ChannelTable& table, const std::vector<Shank>& found) {
  const bool has_positions = std::ranges::all_of(found, [&](const Shank& shank) {
    return std::ranges::all_of(shank.channels,
                               [&](std::uint32_t one) { return table[one].position.has_value(); });
  });
  for (const Shank& shank : found) {
    const std::uint32_t first = count();
    for (const std::uint32_t channel : shank.channels) {
      // Half a circle, so that the depths ascend.
      constexpr double bundle_radius_um = 15;
      const double angle =
          std::numbers::pi * (count() - first + 0.5) / static_cast<double>(shank.channels.size());
      const Position place = has_positions
                                 ? *table[channel].position
                                 : Position{bundle_radius_um * std::sin(angle) * (count() % 2 ? 1 : -1),
                                            -bundle_radius_um * std::cos(angle)};
      channels.push_back(channel);
      shank_of.push_back(shanks.size());
      x_um.push_back(static_cast<float>(place.x_um));
      y_um.push_back(static_cast<float>(place.y_um));
    }
    shanks.push_back({first, count()});
  }
}

float Sites::distance_um(std::uint32_t site, float x, float y) const {
  return std::sqrt((x_um[site] - x) * (x_um[site] - x) + (y_um[site] - y) * (y_um[site] - y));
}

SiteRange Sites::between(std::uint32_t shank, float low_um, float high_um) const {
  const auto begin = y_um.begin() + shanks[shank].first, end = y_um.begin() + shanks[shank].end;
  auto first = std::lower_bound(begin, end, low_um), last = std::upper_bound(first, end, high_um);
  if (first == last) {
    const bool takes_lower = first == end || (first != begin && low_um - first[-1] < *first - high_um);
    takes_lower ? --first : ++last;
  }
  return {static_cast<std::uint32_t>(first - y_um.begin()), static_cast<std::uint32_t>(last - y_um.begin())};
}

SiteRange Sites::around(std::uint32_t shank, float depth_um, float radius_um, std::uint32_t limit) const {
  SiteRange range = between(shank, depth_um - radius_um, depth_um + radius_um);
  while (range.size() > limit)
    depth_um - y_um[range.first] > y_um[range.end - 1] - depth_um ? ++range.first : --range.end;
  return range;
}

}  // namespace dsp::sorting
