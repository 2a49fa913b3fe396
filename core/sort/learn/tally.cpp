#include "core/sort/learn/tally.h"

#include <cmath>

#include "core/base/quantiles.h"

namespace dsp::sorting {
namespace {

/// Lags are counted out to 3 ms on either side.
constexpr std::uint32_t lag_bins = 21;
constexpr double lag_bin_s = 0.3e-3;
/// A reference spreads a large spike this far.
constexpr float leader_reach_um = 700;

}  // namespace

Tally::Tally(const std::vector<const Unit*>& units, Rate rate)
    : entries_(units.size()),
      bin_width_(word(rate.frames(lag_bin_s * kernels::spike_phases))),
      bin_s_(rate.seconds(bin_width_) / kernels::spike_phases) {
  for (std::uint32_t index = 0, first = 0, end = 0; index < units.size(); ++index) {
    const auto is_near = [&](std::uint32_t other) {
      return units[other]->shank == units[index]->shank &&
             std::abs(units[other]->y_um - units[index]->y_um) <= leader_reach_um;
    };
    while (!is_near(first)) ++first;
    for (end = std::max(end, index); end < units.size() && is_near(end);) ++end;
    entries_[index].leaders = {first, end};
    entries_[index].lags.resize(std::size_t{end - first} * lag_bins);
  }
}

void Tally::add(const Matched& matched, double seconds) {
  seconds_ += seconds;
  const std::uint32_t reach = lag_bins * bin_width_ / 2;
  std::vector<float> energies;
  for (const Scorer& placed : matched.placement->templates) energies.push_back(placed.energy);
  auto first = matched.spikes.begin();
  for (const Spike& spike : matched.spikes) {
    Entry& entry = entries_[spike.unit];
    entry.margins.push_back(spike.margin);
    while (first->start + reach < spike.start) ++first;
    for (auto other = first; other != matched.spikes.end() && other->start < spike.start + reach; ++other) {
      if (!entry.lags.empty() && entry.leaders.holds(other->unit) &&
          energies[other->unit] > energies[spike.unit])
        ++entry.lags[(other->unit - entry.leaders.first) * lag_bins +
                     (other->start + reach - spike.start) / bin_width_];
    }
  }
}

std::vector<Record> Tally::records() {
  std::vector<Record> all;
  for (Entry& entry : entries_) {
    Record& record = all.emplace_back();
    if (entry.margins.empty()) continue;
    record.margin = upper_median(entry.margins);
    const auto count = static_cast<double>(entry.margins.size());
    for (std::size_t bin = 0; bin < entry.lags.size(); ++bin) {
      const double expected =
          count * static_cast<double>(entries_[entry.leaders.first + bin / lag_bins].margins.size()) *
          bin_s_ / seconds_;
      // Cells that fire together are spread over more than a bin, and are seldom ten times as likely in one.
      if (entry.lags[bin] > 10 * expected + 2)
        record.trailing += static_cast<float>((entry.lags[bin] - expected) / count);
    }
  }
  return all;
}

}  // namespace dsp::sorting
