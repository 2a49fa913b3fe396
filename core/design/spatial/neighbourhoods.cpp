#include "core/design/spatial/neighbourhoods.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/spatial/kd_tree.h"

namespace dsp {
namespace {

using Channels = Neighbourhoods::value_type;

/// Distances this close are equal: far above the rounding of converted units, and far below any site's size.
constexpr double slack_um = 1e-3;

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
    groups[table[index].group].push_back({at, index});
  }
  return groups;
}

void check_size(const ChannelTable& table, std::size_t neighbours) {
  const std::size_t maximum =
      limits::held_bytes / sizeof(std::uint32_t) / std::max<std::size_t>(table.size(), 1);
  if (neighbours > maximum) {
    fail(ErrorCode::settings,
         "{} neighbours are too many for {} channels: set neighbours or radius to give at most {}",
         neighbours, table.size(), maximum);
  }
}

/// Gives each site the channels that `find(tree, position)` hits. Sites in one place share a search, or a
/// table whose positions are all 0 would take quadratic time.
void search_around(const ChannelTable& table, std::vector<Site> sites, Neighbourhoods& result, auto find) {
  const KdTree tree(sites);
  std::ranges::sort(sites, {}, [](const Site& site) {
    return std::tuple(site.position.x_um, site.position.y_um, site.position.z_um);
  });
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, sites.size(), 1024), [&](const auto& range) {
    Channels found;
    for (std::size_t index = range.begin(); index < range.end(); ++index) {
      const auto& [position, channel] = sites[index];
      if (index == range.begin() || position != sites[index - 1].position) {
        found.clear();
        for (const KdTree::Hit& hit : find(tree, position)) found.push_back(hit.channel);
        check_size(table, found.size());
        std::ranges::sort(found);
      }
      result[channel] = found;
      // Only lower channels in the same place can have crowded this one out, so the order holds.
      if (!std::ranges::binary_search(found, channel)) result[channel].back() = channel;
    }
  });
}

std::vector<KdTree::Hit> nearest(const KdTree& tree, const Position& centre, std::size_t count) {
  const double edge_um = tree.radius_holding(centre, count);
  auto hits = tree.within(centre, edge_um * (1 + 1e-12) + slack_um);
  std::ranges::nth_element(hits, hits.begin() + count - 1, {}, [&](const KdTree::Hit& hit) {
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
    search_around(table, sites, result,
                  [&](const KdTree& tree, const Position& centre) { return nearest(tree, centre, wanted); });
  }
  return result;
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
      search_around(table, sites, result, [&](const KdTree& tree, const Position& centre) {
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
  check_size(table, active.size());
  Neighbourhoods result(table.size());
  for (const std::uint32_t channel : active) result[channel] = active;
  return result;
}

}  // namespace dsp
