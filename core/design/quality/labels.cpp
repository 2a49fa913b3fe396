#include "core/design/quality/labels.h"

#include <algorithm>

#include "core/base/quantiles.h"

namespace dsp {
namespace {

float largest_magnitude(std::span<const float> waveform) {
  float largest = 0;
  for (const float value : waveform) largest = std::max(largest, std::abs(value));
  return largest;
}

/// The number of stretches of one sign that pass `level`.
int count_lobes(std::span<const float> waveform, float level) {
  int lobes = 0;
  float sign = 0;
  for (const float value : waveform) {
    if (value * sign <= 0) sign = 0;
    if (sign != 0 || std::abs(value) < level) continue;
    sign = std::copysign(1.0F, value);
    ++lobes;
  }
  return lobes;
}

/// The width of the largest lobe at half its height.
double half_width_frames(std::span<const float> waveform) {
  const std::ptrdiff_t peak =
      std::ranges::max_element(waveform, {}, [](float value) { return std::abs(value); }) - waveform.begin();
  const auto share = [&](std::ptrdiff_t frame) { return waveform[frame] / waveform[peak]; };
  double width = 0;
  for (const int step : {-1, 1}) {
    for (std::ptrdiff_t frame = peak; frame + step >= 0 && frame + step < std::ssize(waveform);
         frame += step) {
      const double here = share(frame), next = share(frame + step);
      width += next >= 0.5 ? 1 : (here - 0.5) / (here - next);
      if (next < 0.5) break;
    }
  }
  return width;
}

/// Whether the waveform mostly passes `level` far from its peak channel. Without positions, the wires of a
/// tetrode are all near, and those of a larger bundle are all far.
bool lacks_decay(const SortedUnits& sorted, std::size_t unit, const ChannelTable& table, double far_um,
                 double level) {
  constexpr std::size_t min_sites = 3, large_bundle = 8;
  const std::vector<std::uint32_t>& channels = sorted.units[unit].channels;
  const auto is_far = [&, &centre = table[sorted.units[unit].peak_channel].position](const Channel& channel) {
    const std::optional<Position>& site = channel.position;
    if (!centre || !site) return channels.size() >= large_bundle;
    return std::hypot(site->x_um - centre->x_um, site->y_um - centre->y_um, site->z_um - centre->z_um) >=
           far_um;
  };
  std::vector<double> far;
  for (const std::uint32_t channel : channels) {
    if (is_far(table[channel])) far.push_back(largest_magnitude(waveform_on(sorted, unit, channel)));
  }
  return far.size() >= min_sites && median_of(far) > level;
}

/// Why no cell has this waveform, of either sign. Empty if one may.
std::string_view fault_of_shape(const SortedUnits& sorted, std::size_t unit, const Signal& signal) {
  constexpr float lobe_share = 0.4F;
  constexpr int max_lobes = 3;
  constexpr double min_width_s = 0.05e-3, max_width_s = 1e-3;
  const std::vector<float> waveform = waveform_on(sorted, unit, sorted.units[unit].peak_channel);
  const float peak = largest_magnitude(waveform);
  if (!(peak > 0)) return "no waveform";
  if (count_lobes(waveform, lobe_share * peak) > max_lobes) return "waveform oscillates";
  const double width_s = half_width_frames(waveform) / signal.rate.hz();
  if (width_s < min_width_s) return "waveform too narrow";
  if (width_s > max_width_s) return "waveform too wide";
  const bool has_position = signal.table[sorted.units[unit].peak_channel].position.has_value();
  if (lacks_decay(sorted, unit, signal.table, 60, 0.8 * peak) ||
      (has_position && lacks_decay(sorted, unit, signal.table, 120, 0.5 * peak)))
    return "no decay with distance";
  return {};
}

/// Why the spikes may not be all those of one cell. A metric that is NaN raises no doubt.
std::string_view doubt_about(const UnitQuality& quality) {
  constexpr double min_spikes = 50, min_snr = 4, max_contamination = 0.1, max_cutoff = 0.1,
                   min_presence = 0.7;
  if (quality.num_spikes < min_spikes) return "few spikes";
  if (quality.snr < min_snr) return "close to the noise";
  if (quality.rp_contamination > max_contamination && !(quality.sliding_rp_violation <= max_contamination))
    return "refractory violations";
  if (quality.amplitude_cutoff > max_cutoff) return "small spikes missing";
  if (quality.presence_ratio < min_presence) return "often absent";
  return {};
}

}  // namespace

std::string_view label_name(UnitLabel label) {
  constexpr std::array<std::string_view, unit_labels.size()> names{"good", "mua", "noise", "unsorted"};
  return names.at(static_cast<std::size_t>(label));
}

UnitQuality judge_unit(std::size_t unit, const SortedUnits& sorted, std::span<const SpikeTrain> trains,
                       const Signal& signal, std::int64_t frames) {
  UnitQuality quality{train_metrics(trains[unit], frames, signal.rate.hz()),
                      isolation_metrics(unit, sorted, trains)};
  const std::uint32_t channel = sorted.units[unit].peak_channel;
  if (sorted.noise.at(channel) > 0)
    quality.snr = largest_magnitude(waveform_on(sorted, unit, channel)) / sorted.noise[channel];
  const std::string_view fault = fault_of_shape(sorted, unit, signal), doubt = doubt_about(quality);
  if (trains[unit].size() == 0) {
    quality.reason = "no spikes";
  } else if (!fault.empty()) {
    quality.label = UnitLabel::noise;
    quality.reason = fault;
  } else {
    quality.label = doubt.empty() ? UnitLabel::good : UnitLabel::mua;
    quality.reason = doubt;
  }
  return quality;
}

std::vector<float> waveform_on(const SortedUnits& sorted, std::size_t unit, std::uint32_t channel) {
  const std::vector<std::uint32_t>& channels = sorted.units[unit].channels;
  const auto column = static_cast<std::size_t>(std::ranges::find(channels, channel) - channels.begin());
  std::vector<float> waveform(sorted.frames);
  for (std::size_t frame = 0; column < channels.size() && frame < sorted.frames; ++frame)
    waveform[frame] = sorted.units[unit].waveform.at(frame * channels.size() + column);
  return waveform;
}

}  // namespace dsp
