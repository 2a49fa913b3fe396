#include "core/design/spatial/shanks.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/design/spatial/neighbourhoods.h"

namespace dsp {
namespace {

constexpr double max_shank_gap_um = 120;
/// A cell must be seen by several rows at once, and must have room to move.
constexpr double max_row_pitch_um = 45, min_drift_span_um = 140;

std::vector<Shank> bundles_of(const ChannelTable& table) {
  std::map<std::optional<std::int32_t>, Shank> by_group;
  for (std::uint32_t channel = 0; channel < table.size(); ++channel) {
    if (table[channel].is_active()) by_group[table[channel].group].channels.push_back(channel);
  }
  std::vector<Shank> bundles;
  for (auto& [group, bundle] : by_group) {
    if (bundle.channels.size() > max_bundle) {
      fail(ErrorCode::settings,
           "{} electrodes have no positions, and at most {} can be taken for one bundle of wires; give their "
           "positions or groups with a probe-file",
           bundle.channels.size(), max_bundle);
    }
    bundles.push_back(std::move(bundle));
  }
  return bundles;
}

bool shows_drift(const Shank& shank, const ChannelTable& table) {
  std::vector<double> steps;
  double span_um = 0;
  for (std::size_t index = 1; index < shank.channels.size(); ++index) {
    const double step =
        table[shank.channels[index]].position->y_um - table[shank.channels[index - 1]].position->y_um;
    if (step > 1) steps.push_back(step);
    span_um += step;
  }
  if (span_um < min_drift_span_um || steps.empty()) return false;
  return upper_median(steps) <= max_row_pitch_um;
}

}  // namespace

std::vector<Shank> find_shanks(const ChannelTable& table) {
  if (std::ranges::any_of(table, [](const Channel& one) { return one.is_active() && !one.position; }))
    return bundles_of(table);
  const Neighbourhoods near = neighbours_within(table, max_shank_gap_um);
  std::vector<bool> is_taken(table.size());
  std::vector<Shank> shanks;
  for (std::uint32_t start = 0; start < table.size(); ++start) {
    if (is_taken[start] || !table[start].is_active()) continue;
    is_taken[start] = true;
    Shank shank{{start}};
    for (std::size_t done = 0; done < shank.channels.size(); ++done) {
      for (const std::uint32_t other : near[shank.channels[done]]) {
        if (!is_taken[other]) shank.channels.push_back(other);
        is_taken[other] = true;
      }
    }
    std::ranges::sort(shank.channels, {}, [&](std::uint32_t channel) {
      return std::tuple(table[channel].position->y_um, table[channel].position->x_um, channel);
    });
    shank.shows_drift = shows_drift(shank, table);
    shanks.push_back(std::move(shank));
  }
  return shanks;
}

}  // namespace dsp
