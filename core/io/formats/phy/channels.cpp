#include "core/io/formats/phy/channels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace dsp::phy {
namespace {

using Sites = std::vector<Channels::Site>;

constexpr double shank_gap_um = 200, wire_gap_um = 20;

/// An electrode that was not sorted joins the shank of the nearest one of its group.
void assign_shanks(Sites& sites, const ChannelTable& table, const SortedUnits& sorted) {
  std::map<std::uint32_t, std::int32_t> shanks;
  for (std::int32_t shank = 0; shank < std::ssize(sorted.shanks); ++shank) {
    for (const std::uint32_t channel : sorted.shanks[shank].channels) shanks[channel] = shank;
  }
  for (Channels::Site& site : sites) {
    const Channel& channel = table[site.input];
    const auto distance = [&](const auto& entry) {
      const Channel& other = table[entry.first];
      const Position there = other.position.value_or(Position{});
      return std::pair(other.group != channel.group,
                       std::hypot(there.x_um - site.x_um, there.y_um - site.y_um));
    };
    auto found = shanks.find(site.input);
    if (found == shanks.end()) found = std::ranges::min_element(shanks, {}, distance);
    if (found != shanks.end()) site.shank = found->second;
  }
}

std::pair<float, float> spot_of(const Channels::Site& site) {
  return {static_cast<float>(site.x_um), static_cast<float>(site.y_um)};
}

/// Moves sites along x until no two coincide: first whole shanks, and then single sites.
void move_apart(Sites& sites) {
  std::map<std::pair<float, float>, std::int32_t> shank_at;
  const bool do_shanks_overlap = std::ranges::any_of(sites, [&](const Channels::Site& site) {
    return shank_at.emplace(spot_of(site), site.shank).first->second != site.shank;
  });
  const auto [left, right] = std::ranges::minmax(sites, {}, &Channels::Site::x_um);
  std::set<std::pair<float, float>> taken;
  for (Channels::Site& site : sites) {
    if (do_shanks_overlap) site.x_um += site.shank * (right.x_um - left.x_um + shank_gap_um);
    while (!taken.insert(spot_of(site)).second)
      site.x_um += std::max(wire_gap_um / 2, std::abs(site.x_um) * 1e-6);
  }
}

}  // namespace

Channels::Channels(const ChannelTable& table, const SortedUnits& sorted)
    : places(table.size(), UINT32_MAX), has_positions(std::ranges::all_of(table, [](const Channel& channel) {
        return !channel.is_active() || channel.position;
      })) {
  for (std::uint32_t input = 0; input < table.size(); ++input) {
    const Channel& channel = table[input];
    if (!channel.is_electrode() || (has_positions && !channel.position)) continue;
    const Position position = channel.position.value_or(Position{});
    places[input] = sites.size();
    sites.push_back({input, 0, position.x_um, position.y_um});
  }
  assign_shanks(sites, table, sorted);
  if (has_positions && !sites.empty()) move_apart(sites);
  if (has_positions) return;
  std::map<std::int32_t, double> heights_um;
  for (Site& site : sites) {
    site.x_um = site.shank * shank_gap_um;
    site.y_um = std::exchange(heights_um[site.shank], heights_um[site.shank] + wire_gap_um);
  }
}

}  // namespace dsp::phy
