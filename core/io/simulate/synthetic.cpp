#include "core/io/simulate/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/base/error.h"
#include "core/io/formats/csv_writer.h"
#include "core/io/probes/neuropixels.h"
#include "core/signal/events.h"

namespace dsp {
namespace {

/// At the usual amplifier gain of 500.
constexpr double uv_per_count = 2.34375;
/// The ADCs' pattern repeats after this many channels. Rows are padded to whole patterns, so loops have no
/// tail.
constexpr std::size_t pattern = 24;
static_assert(pattern % Noise::normals_per_step == 0);
constexpr std::int64_t smoothing_taps = 16;
constexpr std::size_t channels_per_unit = 3, unit_reach_channels = 8;

const neuropixels::Model& probe() { return *neuropixels::model_named("NP1000"); }

double delay_frames(std::size_t channel) {
  static const neuropixels::Readout& readout = probe().readout;
  return static_cast<double>(readout.slot(channel)) / static_cast<double>(readout.cycles);
}

double bell(double x) { return std::exp(-x * x / 2); }

/// A trough of depth 1 at 0, and then a slower, lower hump. Time is in widths of the trough.
double spike_shape(double time) {
  const double rise = std::max(time, 0.0) / 4.5;
  return 0.3 * std::pow(rise * std::exp(1 - rise), 4) - bell(time);
}
constexpr double spike_lead_widths = 4, spike_widths = 22;

/// Samples `shape` at each channel's ADC time: a row for each frame, and a column for each channel of the
/// pattern.
template <class Shape>
std::vector<float> sampled(std::int64_t first_frame, std::int64_t frames, const Shape& shape) {
  std::vector<float> rows;
  for (std::int64_t frame = first_frame; frame < first_frame + frames; ++frame) {
    for (std::size_t channel = 0; channel < pattern; ++channel) {
      rows.push_back(static_cast<float>(shape(static_cast<double>(frame) + delay_frames(channel))));
    }
  }
  return rows;
}

Signal probe_signal(const SyntheticRecording::Settings& settings) {
  check_channel_count(settings.channels);
  Signal signal{Rate::from_hz(settings.rate_hz), {}};
  const neuropixels::Sites& sites = probe().sites;
  for (std::size_t index = 0; index < static_cast<std::size_t>(settings.channels); ++index) {
    signal.table.push_back({.name = fmt::format("AP{}", index),
                            .gain = uv_per_count,
                            .unit = "uV",
                            .position = sites.position(0, index),
                            .group = 0,
                            .delay_s = delay_frames(index) / signal.rate.hz()});
  }
  return signal;
}

std::int64_t frames_of(const SyntheticRecording::Settings& settings) {
  if (!(settings.duration_s >= 0))
    fail(ErrorCode::settings, "duration={} is not 0 s or more", settings.duration_s);
  return Rate::from_hz(settings.rate_hz).frames(settings.duration_s);
}

}  // namespace

SyntheticRecording::SyntheticRecording(const Settings& settings)
    : Recording(probe_signal(settings), SampleFormat::s16, frames_of(settings)),
      wave_(settings.wave),
      own_noise_(Noise(settings.seed).branch(0)),
      common_noise_(Noise(settings.seed).branch(1)),
      offsets_((signal().channels() + pattern - 1) / pattern * pattern) {
  const Noise offsets = Noise(settings.seed).branch(2);
  for (std::int64_t channel = 0; float& offset : offsets_) offset = offsets.uniform(channel++, -60, 60);

  // A Gaussian this wide has a gain below 0.001 at half the rate, so the noise is band-limited and the delays
  // can be corrected.
  constexpr double width_frames = 1.2;
  const double scale = common_noise_uv / uv_per_count / std::sqrt(width_frames / std::numbers::inv_sqrtpi);
  smoothing_ = sampled(-smoothing_taps / 2, smoothing_taps,
                       [&](double frame) { return scale * bell(frame / width_frames); });

  if (wave_ != Wave::spikes) return;
  const double trough_frames = std::clamp(0.12e-3 * settings.rate_hz, width_frames, 256.0);
  lead_frames_ = std::lround(spike_lead_widths * trough_frames);
  spike_frames_ = std::lround(spike_widths * trough_frames);
  waveform_ =
      sampled(-lead_frames_, spike_frames_, [&](double frame) { return spike_shape(frame / trough_frames); });
  add_units(Noise(settings.seed).branch(3));
}

void SyntheticRecording::add_units(const Noise& noise) {
  const ChannelTable& table = signal().table;
  for (std::size_t first = 0; first < table.size(); first += channels_per_unit) {
    const Noise own = noise.branch(static_cast<std::int64_t>(first));
    const std::size_t best = std::min(first + 1, table.size() - 1);
    const double amplitude_uv = own_noise_uv * 5 * std::pow(5, own.uniform(0, 0, 1));
    const std::int64_t period = std::max(signal().rate.frames(1 / own.uniform(1, 4, 12)), 4 * spike_frames_);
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
      unit.depths.push_back(static_cast<float>(amplitude_uv / uv_per_count * bell(distance_um / spread_um)));
    }
    units_.push_back(std::move(unit));
  }
}

std::vector<SyntheticRecording::Spike> SyntheticRecording::spikes(std::int64_t first_frame,
                                                                  std::int64_t end_frame) const {
  // Only spikes that lie wholly within the recording exist.
  first_frame = std::max(first_frame, lead_frames_);
  end_frame = std::min(end_frame, frames() - (spike_frames_ - lead_frames_) + 1);
  std::vector<Spike> found;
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
  std::ranges::sort(found, {}, [](const Spike& spike) { return std::pair(spike.frame, spike.channel); });
  return found;
}

void SyntheticRecording::write_truth(const Destination& destination) const {
  static_assert(sizeof(Spike) == sizeof(Event) + 8);
  CsvWriter writer(destination, EventLayout(fmt::format("{},unit:<i4,sigma:<f4", event_fields)),
                   signal().rate, {});
  constexpr std::int64_t stretch = 1 << 16;
  for (std::int64_t frame = 0; !units_.empty() && frame < frames(); frame += stretch) {
    const std::vector<Spike> found = spikes(frame, frame + stretch);
    writer.write(std::as_bytes(std::span(found)));
  }
  writer.close();
}

void SyntheticRecording::read_stored(std::int64_t first_frame, std::span<std::byte> to) const {
  const std::size_t row_bytes = frame_bytes();
  const std::int64_t end_frame = first_frame + static_cast<std::int64_t>(to.size() / row_bytes);
  const std::vector<Spike> near =
      spikes(first_frame + lead_frames_ - spike_frames_ + 1, end_frame + lead_frames_);
  auto unfinished = near.begin();
  thread_local std::vector<float> row;
  thread_local std::vector<std::int16_t> counts;
  row.resize(offsets_.size());
  counts.resize(row.size());

  for (std::int64_t frame = first_frame; frame < end_frame; ++frame, to = to.subspan(row_bytes)) {
    if (wave_ == Wave::spikes || wave_ == Wave::noise) {
      fill_noise(frame, row);
    } else {
      fill_test_wave(frame, row);
    }
    while (unfinished != near.end() && unfinished->frame - lead_frames_ + spike_frames_ <= frame)
      ++unfinished;
    for (auto spike = unfinished; spike != near.end() && spike->frame - lead_frames_ <= frame; ++spike) {
      add_spike(*spike, frame, row);
    }
    // Unlike a call to round, this is vectorised for any processor.
    std::ranges::transform(row, counts.begin(), [](float value) {
      return static_cast<std::int16_t>(value + std::copysign(0.5F, value));
    });
    std::memcpy(to.data(), counts.data(), row_bytes);
  }
}

void SyntheticRecording::fill_noise(std::int64_t frame, std::span<float> row) const {
  constexpr auto per_step = static_cast<std::int64_t>(Noise::normals_per_step);
  std::array<float, smoothing_taps + per_step> white{};
  common_noise_.fill_normal(frame / per_step, white);
  std::array<float, pattern> common{};
  for (std::int64_t tap = 0; tap < smoothing_taps; ++tap) {
    const float value = white[frame % per_step + smoothing_taps - 1 - tap];
    for (std::size_t channel = 0; channel < pattern; ++channel)
      common[channel] += value * smoothing_[tap * pattern + channel];
  }

  own_noise_.branch(frame).fill_normal(0, row);
  constexpr auto own_counts = static_cast<float>(own_noise_uv / uv_per_count);
  for (std::size_t first = 0; first < row.size(); first += pattern) {
    for (std::size_t channel = 0; channel < pattern; ++channel) {
      row[first + channel] = row[first + channel] * own_counts + offsets_[first + channel] + common[channel];
    }
  }
}

void SyntheticRecording::fill_test_wave(std::int64_t frame, std::span<float> row) const {
  if (wave_ == Wave::impulse) {
    const std::int64_t period = std::max<std::int64_t>(signal().rate.frames(0.1), 2);
    std::ranges::fill(row, frame % period == period / 2 ? test_counts : 0);
    return;
  }
  constexpr std::int64_t period = 30;
  static const std::vector<float> sine = sampled(
      0, period, [](double time) { return test_counts * std::sin(2 * std::numbers::pi * time / period); });
  for (std::size_t first = 0; first < row.size(); first += pattern) {
    std::copy_n(&sine[frame % period * pattern], pattern, &row[first]);
  }
}

void SyntheticRecording::add_spike(const Spike& spike, std::int64_t frame, std::span<float> row) const {
  const Unit& unit = units_[spike.unit];
  const float* const shape = &waveform_[(frame - spike.frame + lead_frames_) * pattern];
  for (std::size_t channel = unit.first_channel; const float depth : unit.depths) {
    row[channel] += depth * shape[channel % pattern];
    ++channel;
  }
}

}  // namespace dsp
