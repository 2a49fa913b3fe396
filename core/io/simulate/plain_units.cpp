#include "core/io/simulate/plain_units.h"

#include <algorithm>
#include <cmath>

#include "core/io/simulate/probe_noise.h"

namespace dsp {
namespace {

constexpr std::size_t channels_per_unit = 3, unit_reach_channels = 8;

/// A trough of depth 1 at 0, and then a slower, lower hump. Time is in widths of the trough.
double spike_shape(double time) {
  const double rise = std::max(time, 0.0) / 4.5;
  return 0.3 * std::pow(rise * std::exp(1 - rise), 4) - bell(time);
}
constexpr double spike_lead_widths = 4, spike_widths = 22;

}  // namespace

PlainUnits::PlainUnits(const Noise& random, const Signal& signal, const AdcPattern& adcs, std::int64_t frames)
    : frames_(frames), pattern_(adcs.size()) {
  const double trough_frames = std::clamp(0.12e-3 * signal.rate.hz(), narrowest_bell_frames, 256.0);
  lead_frames_ = std::lround(spike_lead_widths * trough_frames);
  spike_frames_ = std::lround(spike_widths * trough_frames);
  waveform_ = adcs.sampled(-lead_frames_, spike_frames_,
                           [&](double frame) { return spike_shape(frame / trough_frames); });

  const ChannelTable& table = signal.table;
  for (std::size_t first = 0; first < table.size(); first += channels_per_unit) {
    const Noise own = random.branch(static_cast<std::int64_t>(first));
    const std::size_t best = std::min(first + 1, table.size() - 1);
    const double amplitude_uv = own_noise_uv * 5 * std::pow(5, own.uniform(0, 0, 1));
    const std::int64_t period = std::max(signal.rate.frames(1 / own.uniform(1, 4, 12)), 4 * spike_frames_);
    Unit unit{.channel = static_cast<std::int32_t>(best),
              .amplitude_uv = static_cast<float>(-amplitude_uv),
              .period_frames = period,
              .phase_frames = static_cast<std::int64_t>(own.bits(2) % period),
              .moments = own.branch(3),
              .first_channel = best - std::min(best, unit_reach_channels)};
    const double spread_um = own.uniform(4, 18, 26);
    const Position centre = *table[best].position;
    for (std::size_t channel = unit.first_channel;
         channel < std::min(best + unit_reach_channels + 1, table.size()); ++channel) {
      const Position site = *table[channel].position;
      const double distance_um = std::hypot(site.x_um - centre.x_um, site.y_um - centre.y_um);
      unit.depths.push_back(
          static_cast<float>(amplitude_uv / simulated_uv_per_count * bell(distance_um / spread_um)));
    }
    units_.push_back(std::move(unit));
  }
}

std::vector<TrueSpike> PlainUnits::spikes(std::int64_t first_frame, std::int64_t end_frame) const {
  first_frame = std::max(first_frame, lead_frames_);
  end_frame = std::min(end_frame, frames_ - (spike_frames_ - lead_frames_) + 1);
  std::vector<TrueSpike> found;
  for (std::int32_t index = 0; const Unit& unit : units_) {
    const std::int64_t period = unit.period_frames;
    for (std::int64_t turn = (first_frame + unit.phase_frames) / period;
         turn * period - unit.phase_frames < end_frame; ++turn) {
      const auto moment = static_cast<std::int64_t>(unit.moments.bits(turn) % (period - spike_frames_));
      const std::int64_t frame = turn * period - unit.phase_frames + moment;
      if (frame < first_frame || frame >= end_frame) continue;
      found.push_back({frame, unit.channel, unit.amplitude_uv, index,
                       static_cast<float>(-unit.amplitude_uv / own_noise_uv)});
    }
    ++index;
  }
  std::ranges::sort(found, {}, [](const TrueSpike& spike) { return std::pair(spike.frame, spike.channel); });
  return found;
}

void PlainUnits::add(const CountRows& rows) const {
  for (const TrueSpike& spike :
       spikes(rows.first_frame + lead_frames_ - spike_frames_ + 1, rows.end_frame() + lead_frames_)) {
    const Unit& unit = units_[spike.unit];
    const std::int64_t start = spike.frame - lead_frames_,
                       end = std::min(start + spike_frames_, rows.end_frame());
    for (std::int64_t frame = std::max(start, rows.first_frame); frame < end; ++frame) {
      const float* const shape = &waveform_[(frame - start) * AdcPattern::max_size];
      float* sample = &rows.row(frame)[unit.first_channel];
      for (std::size_t place = unit.first_channel % pattern_; const float depth : unit.depths) {
        *sample++ += depth * shape[place];
        if (++place == pattern_) place = 0;
      }
    }
  }
}

}  // namespace dsp
