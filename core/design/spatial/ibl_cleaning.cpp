#include "core/design/spatial/ibl_cleaning.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/design/filter/cascade.h"
#include "core/design/filter/iir_design.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

/// A running median over 11 channels along the shank, padded with the end values.
std::vector<double> trend_of(const std::vector<double>& values, const std::vector<std::size_t>& shank) {
  std::vector<double> trend;
  for (std::ptrdiff_t place = 0; place < std::ssize(shank); ++place) {
    std::array<double, 11> near{};
    for (std::ptrdiff_t other = place - 5; double& value : near)
      value = values[shank[std::clamp<std::ptrdiff_t>(other++, 0, std::ssize(shank) - 1)]];
    trend.push_back(median_of(near));
  }
  return trend;
}

double density_limit(const Signal& signal, const ChannelFeatures& features,
                     const LabelThresholds& thresholds) {
  const double usual_limit = signal.rate.hz() > 2600 ? 0.02 : 1.4,
               limit = thresholds.density_above > 0 ? thresholds.density_above : usual_limit;
  std::vector<double> densities;
  for (const std::size_t channel : channels_where(signal.table, &Channel::is_active)) {
    if (!features.is_flat[channel]) densities.push_back(features.densities[channel]);
  }
  if (densities.empty()) return limit;
  return std::max(limit, thresholds.density_ratio * lower_median(densities));
}

/// scipy.signal.sosfilt, starting from the steady state for the first value.
void filter_in_place(const Sections& sections, std::vector<double>& values) {
  for (const auto& [b0, b1, b2, a1, a2] : sections) {
    const double start = values.front(), steady = start * (b0 + b1 + b2) / (1 + a1 + a2);
    double first = steady - b0 * start, second = b2 * start - a2 * steady;
    for (double& value : values) {
      const double x = std::exchange(value, b0 * value + first);
      first = b1 * x - a1 * value + second;
      second = b2 * x - a2 * value;
    }
  }
}

/// Appends a row for each place of the padded shank: `mirrored` channels at each end, and then the odd
/// padding of scipy.signal.sosfiltfilt. Returns the number of rows before the shank's first own channel.
std::size_t append_padded(const std::vector<std::size_t>& shank, std::size_t mirrored, std::size_t odd,
                          SparseMatrix& rows) {
  const auto count = static_cast<std::ptrdiff_t>(std::min(mirrored, shank.size()));
  std::vector<std::size_t> wide(shank.rend() - count, shank.rend());
  wide.insert(wide.end(), shank.begin(), shank.end());
  wide.insert(wide.end(), shank.rbegin(), shank.rbegin() + count);

  const auto append = [&](std::size_t pivot, std::size_t channel) {
    SparseRow& row = rows.emplace_back();
    row.add(pivot, pivot == channel ? 1 : 2);
    if (pivot != channel) row.add(channel, -1);
  };
  odd = std::min(odd, wide.size() - 1);
  for (std::size_t away = odd; away > 0; --away) append(wide.front(), wide[away]);
  for (const std::size_t channel : wide) append(channel, channel);
  for (std::size_t away = 1; away <= odd; ++away) append(wide.back(), wide[wide.size() - 1 - away]);
  return odd + count;
}

void check_some_usable(const ChannelTable& table) {
  if (std::ranges::none_of(table, &Channel::is_active))
    fail(ErrorCode::settings,
         "no electrode is usable; check the recording and its gain, or loosen the thresholds that marked "
         "them");
}

}  // namespace

std::vector<std::vector<std::size_t>> electrodes_by_depth(const ChannelTable& table) {
  std::vector<std::vector<std::size_t>> shanks;
  for (auto& [group, members] : electrodes_by_group(table)) {
    if (std::ranges::all_of(members, [&](std::size_t index) { return table[index].position.has_value(); }))
      std::ranges::stable_sort(members, {}, [&](std::size_t index) { return table[index].position->y_um; });
    shanks.push_back(std::move(members));
  }
  return shanks;
}

std::vector<Label> label_channels(const Signal& signal, const ChannelFeatures& features,
                                  const LabelThresholds& thresholds) {
  const double max_density = density_limit(signal, features, thresholds);
  std::vector<Label> labels(signal.channels());
  for (auto& shank : electrodes_by_depth(signal.table)) {
    for (const std::size_t channel : shank)
      labels[channel] = features.is_flat[channel] ? Label::dead : Label::good;
    std::erase_if(shank, [&](std::size_t channel) { return features.is_flat[channel]; });
    const std::vector<double> trend = trend_of(features.slopes, shank),
                              highpassed = trend_of(features.highpassed_slopes, shank);
    for (std::size_t end = shank.size(); end > 0 && highpassed[end - 1] < thresholds.outside_below; --end)
      labels[shank[end - 1]] = Label::outside;
    for (std::size_t place = 0; const std::size_t channel : shank) {
      const double excess = features.slopes[channel] - trend[place++],
                   margin = thresholds.slope_errors * features.slope_errors[channel];
      if (excess + margin < thresholds.dead_below) labels[channel] = Label::dead;
      if (excess - margin > thresholds.noisy_above || features.densities[channel] > max_density)
        labels[channel] = Label::noisy;
    }
  }
  return labels;
}

double interpolation_scale_um(const ChannelTable& input) {
  constexpr double ibl_scale_um = 20, widest_dense_pitch_um = 30;
  const double pitch = pitch_um(with_unusable_sites(input));
  return pitch > widest_dense_pitch_um ? pitch : ibl_scale_um;
}

Montage interpolation_montage(const ChannelTable& input, double scale_um, double exponent) {
  constexpr double min_weight = 0.005;
  check_some_usable(input);
  for (const Channel& channel : input) {
    if (channel.is_active() && !channel.position)
      fail(ErrorCode::settings, "interpolation needs positions, and {} has none; give them with a probe-file",
           channel.name);
  }
  Montage montage = unchanged_montage(input);
  const Neighbourhoods in_reach =
      neighbours_within(with_unusable_sites(input), scale_um * std::pow(-std::log(min_weight), 1 / exponent));
  for (std::size_t index = 0; index < input.size(); ++index) {
    if (input[index].usable || input[index].is_outside) continue;
    SparseRow near;
    double sum = 0;
    for (const std::size_t other : in_reach[index]) {
      if (!input[other].usable && !input[other].is_outside) continue;
      const Position &p = *input[index].position, &q = *input[other].position;
      const double weight = std::exp(
          -std::pow(std::hypot(p.x_um - q.x_um, p.y_um - q.y_um, p.z_um - q.z_um) / scale_um, exponent));
      if (!(weight >= min_weight)) continue;
      near.add(other, weight);
      sum += weight;
    }
    if (sum == 0) continue;
    SparseRow& row = montage.matrix[index] = {};
    for (std::size_t term = 0; term < near.columns.size(); ++term) {
      if (near.weights[term] > min_weight * sum) row.add(near.columns[term], near.weights[term] / sum);
    }
    montage.table[index].usable = true;
  }
  return montage;
}

SpatialHighpass spatial_highpass(const ChannelTable& table, int order, double corner, std::size_t padding) {
  check_some_usable(table);
  if (!(corner > 0 && corner < 1)) fail(ErrorCode::settings, "corner={} is not between 0 and 1", corner);
  SpatialHighpass filter{.sections = iirfilter({.order = order}, {.lower_hz = corner, .rate_hz = 2}),
                         .places = std::vector<std::size_t>(table.size())};
  for (std::vector<std::size_t>& shank : electrodes_by_depth(table)) {
    std::erase_if(shank, [&](std::size_t index) { return !table[index].usable; });
    if (shank.empty()) continue;
    const std::size_t first = filter.line.size();
    std::size_t place = first + append_padded(shank, padding, filtfilt_padding(filter.sections), filter.line);
    for (const std::size_t channel : shank) filter.places[channel] = place++;
    filter.shanks.push_back({first, filter.line.size() - first, std::move(shank)});
  }
  for (std::size_t channel = 0; channel < table.size(); ++channel) {
    if (table[channel].is_active()) continue;
    filter.places[channel] = filter.line.size();
    filter.line.emplace_back().add(channel, 1);
  }
  return filter;
}

SparseMatrix SpatialHighpass::matrix() const {
  SparseMatrix result(places.size());
  for (const Shank& shank : shanks) {
    for (const std::size_t column : shank.channels) {
      std::vector<double> response;
      for (const SparseRow& row : std::span(line).subspan(shank.first, shank.length)) {
        const auto term = std::ranges::find(row.columns, column);
        response.push_back(term == row.columns.end() ? 0 : row.weights[term - row.columns.begin()]);
      }
      for (int pass = 0; pass < 2; ++pass) {
        filter_in_place(sections, response);
        std::ranges::reverse(response);
      }
      for (const std::size_t row : shank.channels)
        result[row].add(column, response[places[row] - shank.first]);
    }
  }
  for (std::size_t channel = 0; channel < places.size(); ++channel) {
    if (places[channel] >= shanks.back().first + shanks.back().length) result[channel].add(channel, 1);
  }
  return result;
}

}  // namespace dsp
