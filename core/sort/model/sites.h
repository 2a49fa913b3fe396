// The electrodes that are sorted, in the sorter's own order: shank after shank, and on each by depth. The
// sites that see a cell are then consecutive.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/design/spatial/shanks.h"

namespace dsp::sorting {

/// The sites from `first` to before `end`.
struct SiteRange {
  std::uint32_t first = 0, end = 0;

  [[nodiscard]] std::uint32_t size() const { return end - first; }
  [[nodiscard]] bool empty() const { return end == first; }
  [[nodiscard]] bool holds(std::uint32_t site) const { return site >= first && site < end; }
  /// The sites in both.
  [[nodiscard]] SiteRange operator&(SiteRange other) const {
    const std::uint32_t start = std::max(first, other.first);
    return {start, std::max(start, std::min(end, other.end))};
  }
  /// The smallest range that holds both.
  [[nodiscard]] SiteRange operator|(SiteRange other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(first, other.first), std::max(end, other.end)};
  }
};

struct Sites {
  /// Electrodes without positions are placed on a circle, each bundle for itself.
  Sites(const ChannelTable& table, const std::vector<Shank>& found);

  [[nodiscard]] std::uint32_t count() const { return channels.size(); }
  [[nodiscard]] float distance_um(std::uint32_t site, float x, float y) const;
  /// The sites of a shank between two depths. If there are none, the nearest one.
  [[nodiscard]] SiteRange between(std::uint32_t shank, float low_um, float high_um) const;
  /// Those within `radius_um` of a depth; of these at most the `limit` nearest.
  [[nodiscard]] SiteRange around(std::uint32_t shank, float depth_um, float radius_um,
                                 std::uint32_t limit = UINT32_MAX) const;

  /// For each site:
  std::vector<std::uint32_t> channels, shank_of;
  std::vector<float> x_um, y_um;
  /// For each shank:
  std::vector<SiteRange> shanks;
};

}  // namespace dsp::sorting
