#include "core/design/spatial/neighbourhoods.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nanoflann.hpp>
#include <optional>

#include "core/base/error.h"
#include "core/base/quantiles.h"

namespace dsp {
namespace {

using Channels = Neighbourhoods::value_type;

/// Distances this close are equal: far above the rounding of converted units, and far below any site's size.
constexpr double slack_um = 1e-3;

using Coordinates = std::array<double, 3>;

struct Site {
  Coordinates position_um;
  std::uint32_t channel = 0;
};

/// A k-d tree over sites.
class SiteTree {
 public:
  struct Hit {
    double distance_um = 0;
    std::uint32_t channel = 0;
  };

  /// `sites` must outlive the tree.
  explicit SiteTree(const std::vector<Site>& sites) : sites_(sites), index_(3, *this) {}

  /// The sites at most `radius_um` away, in no order.
  [[nodiscard]] std::vector<Hit> within(const Coordinates& centre, double radius_um) const {
    Matches matches{radius_um * radius_um};
    index_.findNeighbors(matches, centre.data(), {});
    std::vector<Hit> hits;
    hits.reserve(matches.found.size());
    for (const auto& [squared, site] : matches.found)
      hits.push_back({std::sqrt(squared), sites_[site].channel});
    return hits;
  }

  /// The distance to the `count`-th nearest site. `count` is from 1 to the number of sites.
  [[nodiscard]] double radius_holding(const Coordinates& centre, std::size_t count) const {
    Matches matches{HUGE_VAL, count};
    matches.found.reserve(2 * count);
    index_.findNeighbors(matches, centre.data(), {});
    matches.keep_nearest();
    return std::sqrt(matches.max_squared);
  }

  // How nanoflann reads the sites.
  [[nodiscard]] std::size_t kdtree_get_point_count() const { return sites_.size(); }
  [[nodiscard]] double kdtree_get_pt(std::size_t site, std::size_t axis) const {
    return sites_[site].position_um[axis];
  }
  static bool kdtree_get_bbox(auto& /*box*/) { return false; }

 private:
  /// A result set for nanoflann. Its own keeps the k nearest by insertion sort, in O(k²) for each search, and
  /// k may be thousands. This one drops the farther half whenever it holds 2k, in O(k).
  struct Matches {
    using DistanceType = double;
    using IndexType = std::uint32_t;

    double max_squared;
    /// k, or 0 to keep all.
    std::size_t count = 0;
    std::vector<std::pair<double, IndexType>> found;

    void keep_nearest() {
      std::ranges::nth_element(found, found.begin() + count - 1, {}, &std::pair<double, IndexType>::first);
      found.resize(count);
      max_squared = found.back().first;
    }

    // What nanoflann calls.
    bool addPoint(double squared, IndexType site) {
      found.emplace_back(squared, site);
      if (found.size() == 2 * count) keep_nearest();
      return true;
    }
    [[nodiscard]] double worstDist() const { return max_squared; }
    static bool full() { return true; }
    static void sort() {}
  };

  const std::vector<Site>& sites_;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, SiteTree>, SiteTree, 3> index_;
};

bool has_positions(const ChannelTable& table) {
  return std::ranges::all_of(table,
                             [](const Channel& channel) { return !channel.is_active() || channel.position; });
}

/// The usable electrodes of each group, in ascending order. Without positions they stand in a line, by index.
std::map<std::optional<std::int32_t>, std::vector<Site>> groups_of(const ChannelTable& table) {
  const bool placed = has_positions(table);
  std::map<std::optional<std::int32_t>, std::vector<Site>> groups;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (!table[index].is_active()) continue;
    const Position at = placed ? *table[index].position : Position{.x_um = static_cast<double>(index)};
    if (!std::isfinite(at.x_um + at.y_um + at.z_um)) {
      fail(ErrorCode::format, "channel {} lies at ({}, {}, {}): give it a finite position", index, at.x_um,
           at.y_um, at.z_um);
    }
    // nanoflann finds no site whose squared distance overflows.
    const auto bounded = [](double um) { return std::clamp(um, -1e150, 1e150); };
    groups[table[index].group].push_back({{bounded(at.x_um), bounded(at.y_um), bounded(at.z_um)}, index});
  }
  return groups;
}

void check_size(std::size_t neighbours) {
  if (neighbours > max_neighbours) {
    fail(ErrorCode::settings,
         "a channel would have {} neighbours, and the limit is {}; lower the radius or the number of "
         "neighbours, or divide the electrodes into groups",
         neighbours, max_neighbours);
  }
}

/// Gives each site the channels that `find(tree, position)` hits. Sites in one place share a search, or a
/// table whose positions are all 0 would take quadratic time.
void search_around(std::vector<Site> sites, Neighbourhoods& result, auto find) {
  std::ranges::sort(sites, {}, &Site::position_um);
  const SiteTree tree(sites);
  Channels found;
  for (std::size_t index = 0; index < sites.size(); ++index) {
    const auto& [position, channel] = sites[index];
    if (index == 0 || position != sites[index - 1].position_um) {
      found.clear();
      for (const SiteTree::Hit& hit : find(tree, position)) found.push_back(hit.channel);
      check_size(found.size());
      std::ranges::sort(found);
    }
    result[channel] = found;
    // A channel is always its own neighbour. If it is missing, lower channels at the same position won the
    // tie, so putting it last keeps the list sorted.
    if (!std::ranges::binary_search(found, channel)) result[channel].back() = channel;
  }
}

std::vector<SiteTree::Hit> nearest(const SiteTree& tree, const Coordinates& centre, std::size_t count) {
  const double edge_um = tree.radius_holding(centre, count);
  auto hits = tree.within(centre, edge_um * (1 + 1e-12) + slack_um);
  std::ranges::nth_element(hits, hits.begin() + count - 1, {}, [&](const SiteTree::Hit& hit) {
    return std::pair(hit.distance_um >= edge_um - slack_um, hit.channel);
  });
  hits.resize(count);
  return hits;
}

}  // namespace

Neighbourhoods nearest_neighbours(const ChannelTable& table, std::size_t count) {
  if (count == 0) fail(ErrorCode::settings, "neighbours=0 is too few: a channel is its own first neighbour");
  Neighbourhoods result(table.size());
  for (const auto& [group, sites] : groups_of(table)) {
    const std::size_t wanted = std::min(count, sites.size());
    search_around(sites, result, [&](const SiteTree& tree, const Coordinates& centre) {
      return nearest(tree, centre, wanted);
    });
  }
  return result;
}

Neighbourhoods nearest_with_ties(const ChannelTable& table, std::size_t count) {
  Neighbourhoods result(table.size());
  for (const auto& [group, sites] : groups_of(table)) {
    const std::size_t wanted = std::min(count, sites.size());
    search_around(sites, result, [&](const SiteTree& tree, const Coordinates& centre) {
      const double edge_um = tree.radius_holding(centre, wanted);
      // Sites in one place have no layout to be true to.
      return edge_um == 0 ? nearest(tree, centre, wanted)
                          : tree.within(centre, edge_um * (1 + 1e-12) + slack_um);
    });
  }
  return result;
}

ChannelTable with_unusable_sites(ChannelTable table) {
  const bool placed = has_positions(table);
  for (Channel& channel : table) channel.usable = channel.position || !placed;
  return table;
}

double pitch_um(const ChannelTable& table) {
  std::vector<double> distances_um;
  for (const auto& [group, sites] : groups_of(table)) {
    if (sites.size() < 2) continue;
    const SiteTree tree(sites);
    for (const Site& site : sites) distances_um.push_back(tree.radius_holding(site.position_um, 2));
  }
  if (distances_um.empty() || !has_positions(table)) return 0;
  return upper_median(distances_um);
}

Neighbourhoods neighbours_within(const ChannelTable& table, double radius_um) {
  if (std::isnan(radius_um) || radius_um < 0) {
    fail(ErrorCode::settings, "radius={} is not a distance of 0 um or more", radius_um);
  }
  const bool placed = has_positions(table);
  Neighbourhoods result(table.size());
  for (const auto& [group, sites] : groups_of(table)) {
    if (radius_um == 0 || (!placed && !group)) {
      for (const Site& site : sites) result[site.channel] = {site.channel};
    } else {
      const double reach_um = placed ? radius_um + slack_um : HUGE_VAL;
      search_around(sites, result, [&](const SiteTree& tree, const Coordinates& centre) {
        return tree.within(centre, reach_um);
      });
    }
  }
  return result;
}

Neighbourhoods each_alone(std::size_t channels) {
  Neighbourhoods alone;
  for (std::uint32_t channel = 0; channel < channels; ++channel) alone.push_back({channel});
  return alone;
}

Neighbourhoods all_neighbours(const ChannelTable& table) {
  Channels active;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (table[index].is_active()) active.push_back(index);
  }
  check_size(active.size());
  Neighbourhoods result(table.size());
  for (const std::uint32_t channel : active) result[channel] = active;
  return result;
}

}  // namespace dsp
