#include "core/io/simulate/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <tuple>

#include "core/base/error.h"
#include "core/io/simulate/probe_noise.h"

namespace dsp {
namespace {

constexpr double cell_reach_um = 140, shape_lead_s = 0.8e-3, shape_s = 3.2e-3;
constexpr double slowest_um_per_s = 3e5, max_dendrite_delay_s = 0.25e-3;
constexpr std::int64_t shape_phases = 32;
constexpr std::size_t max_shape_pairs = 128;

double units_per_channel(ProbeLayout layout) {
  switch (layout) {
    case ProbeLayout::neuropixels_1:
      return 1;
    case ProbeLayout::neuropixels_2:
      return 0.75;
    case ProbeLayout::neuropixels_ultra:
      return 0.1;
    case ProbeLayout::linear:
    case ProbeLayout::tetrodes:
      return 1.5;
    case ProbeLayout::utah:
      break;
  }
  return 2;
}

/// A small crest, a trough of depth 1 at 0, and a slow crest. Times are in frames.
struct TimeCourse {
  double trough_width, early_height, late_height, late_time;

  [[nodiscard]] double at(double time) const {
    const double rise = std::max(time, 0.0) / late_time;
    return early_height * bell(time / trough_width + 2.2) - bell(time / trough_width) +
           late_height * std::pow(rise * std::exp(1 - rise), 5);
  }

  /// Row p has the shape delayed by p / `shape_phases` of a frame. It fades to 0 at both ends.
  [[nodiscard]] std::vector<float> table(std::int64_t lead_frames, std::int64_t frames) const {
    std::vector<float> rows;
    for (std::int64_t phase = 0; phase < shape_phases; ++phase) {
      for (std::int64_t frame = 0; frame < frames; ++frame) {
        const double time = static_cast<double>(frame) - static_cast<double>(phase) / shape_phases,
                     share = time / static_cast<double>(frames);
        rows.push_back(static_cast<float>(at(time - static_cast<double>(lead_frames)) *
                                          std::clamp(std::min(10 * share, 5 * (1 - share)), 0.0, 1.0)));
      }
    }
    return rows;
  }
};

}  // namespace

SimulatedCells::SimulatedCells(const Noise& random, const Signal& signal, ProbeLayout layout,
                               const CellSettings& settings, const SimulatedDrift& drift, std::int64_t frames)
    : rate_(signal.rate),
      frames_(frames),
      drift_(drift),
      is_between_frames_(settings.between_frames),
      lead_frames_(rate_.frames(shape_lead_s)),
      shape_frames_(rate_.frames(shape_s)),
      max_delay_frames_(rate_.frames(cell_reach_um / slowest_um_per_s + max_dendrite_delay_s) + 2) {
  if (rate_.hz() < 10000 || rate_.hz() > 100000)
    fail(ErrorCode::settings, "rate={} does not suit wave=cells, which needs 10000 to 100000 Hz", rate_.hz());
  for (const Channel& channel : signal.table)
    sites_.push_back({channel.position->x_um, channel.position->y_um, channel.delay_s * rate_.hz()});
  const double usual_units = std::ceil(units_per_channel(layout) * static_cast<double>(sites_.size()));
  units_ = settings.units.value_or(static_cast<std::int32_t>(usual_units));
  const std::size_t far_cells = std::lround(settings.far_cells * usual_units);

  const double frames_per_ms = rate_.hz() / 1000;
  for (std::size_t pair = 0; pair < std::min(max_shape_pairs, std::max(units_, far_cells)); ++pair) {
    const Noise own = random.branch(0).branch(static_cast<std::int64_t>(pair));
    // A fifth are narrow, as those of interneurons are.
    const bool is_narrow = own.uniform(0, 0, 1) < 0.2;
    const double width_ms = is_narrow ? own.uniform(1, 0.06, 0.09) : own.uniform(1, 0.09, 0.15),
                 late_ms = is_narrow ? own.uniform(2, 0.22, 0.35) : own.uniform(2, 0.45, 0.85);
    const TimeCourse soma{std::max(width_ms * frames_per_ms, narrowest_bell_frames), own.uniform(3, 0, 0.2),
                          own.uniform(4, 0.2, 0.5), late_ms * frames_per_ms};
    const TimeCourse dendrite{soma.trough_width * own.uniform(5, 1.1, 1.6), 0, own.uniform(6, 0.2, 0.8),
                              soma.late_time * own.uniform(7, 0.9, 1.2)};
    for (const TimeCourse& course : {soma, dendrite})
      shapes_.push_back(course.table(lead_frames_, shape_frames_));
  }
  for (std::size_t unit = 0; unit < units_; ++unit)
    add_cell(random.branch(1).branch(static_cast<std::int64_t>(unit)), settings, false);
  for (std::size_t cell = 0; cell < far_cells; ++cell)
    add_cell(random.branch(2).branch(static_cast<std::int64_t>(cell)), settings, true);
}

void SimulatedCells::add_cell(const Noise& random, const CellSettings& settings, bool is_far) {
  std::int64_t draws = 0;
  const auto uniform = [&](double low, double high) { return random.uniform(draws++, low, high); };
  const auto log_uniform = [&](double low, double high) { return low * std::pow(high / low, uniform(0, 1)); };
  const bool has_bursts = uniform(0, 1) < settings.bursting, is_positive = uniform(0, 1) < settings.positive;
  Cell cell{Firing(random.branch(-1), log_uniform(1, 15), has_bursts)};
  cell.decay_um = is_far ? 150 : uniform(40, 100);
  cell.frames_per_um = rate_.hz() / uniform(slowest_um_per_s, 3 * slowest_um_per_s);

  const Site& near = sites_[random.bits(draws++) % sites_.size()];
  const double spread_um = is_far ? 60 : 16;
  Source soma{{near.x_um + uniform(-spread_um, spread_um), near.y_um + uniform(-spread_um, spread_um),
               is_far ? uniform(50, 100) : uniform(14, 40)}};
  // What the soma would give on a site right in front of it.
  const double amplitude_uv = is_far ? log_uniform(5, 20) : log_uniform(70, 350);
  soma.strength = (is_positive ? -1 : 1) * amplitude_uv / simulated_uv_per_count * soma.place.z_um *
                  std::exp(soma.place.z_um / cell.decay_um);
  soma.shape = 2 * (cells_.size() % (shapes_.size() / 2));
  cell.sources.push_back(soma);

  // The dendrites point in opposite directions, mostly along the shank.
  const double angle = uniform(-0.6, 0.6) + (uniform(0, 1) < 0.5 ? std::numbers::pi : 0);
  for (const double length_um : std::array{uniform(30, 70), uniform(-40, -20)}) {
    if (is_far) break;
    cell.sources.push_back({{soma.place.x_um + length_um * std::sin(angle),
                             soma.place.y_um + length_um * std::cos(angle), soma.place.z_um + uniform(0, 20)},
                            -soma.strength * uniform(0.1, 0.4),
                            rate_.hz() * uniform(0, max_dendrite_delay_s),
                            soma.shape + 1});
  }
  for (std::uint32_t channel = 0; channel < sites_.size(); ++channel) {
    if (std::abs(sites_[channel].x_um - soma.place.x_um) < cell_reach_um &&
        std::abs(sites_[channel].y_um - soma.place.y_um) < cell_reach_um + drift_.reach_um())
      cell.channels.push_back(channel);
  }
  cells_.push_back(std::move(cell));
}

template <class Take>
void SimulatedCells::for_each_spike(std::size_t cells, std::int64_t first_frame, std::int64_t end_frame,
                                    const Take& take) const {
  const std::int64_t before = lead_frames_ + 2, after = shape_frames_ - lead_frames_ + max_delay_frames_;
  const double first_s = rate_.seconds(std::max(first_frame - after, before)),
               end_s = rate_.seconds(std::min(end_frame + before, frames_ - after));
  std::vector<Firing::Spike> fired;
  for (const Cell& cell : std::span(cells_).first(cells)) {
    fired.clear();
    cell.firing.list(first_s, end_s, fired);
    for (const auto [time_s, scale] : fired) {
      const double moment = time_s * rate_.hz();
      take(cell, is_between_frames_ ? moment : std::round(moment), scale,
           drift_.at(time_s, cell.sources.front().place.y_um));
    }
  }
}

void SimulatedCells::draw(const Cell& cell, double moment, float scale, double shift_um, const Site& site,
                          std::int64_t first_frame, std::span<float> trace) const {
  const auto squared_offset = [&](const Position& place) {
    const double across = site.x_um - place.x_um, along = site.y_um - place.y_um - shift_um;
    return across * across + along * along;
  };
  const double offset = squared_offset(cell.sources.front().place),
               share = offset / (cell_reach_um * cell_reach_um);
  if (share >= 1) return;
  const double fading = scale * (1 - share * share) * (1 - share * share),
               arrival = moment + std::sqrt(offset) * cell.frames_per_um - site.delay_frames;
  for (const Source& source : cell.sources) {
    const double distance_um =
        std::sqrt(squared_offset(source.place) + source.place.z_um * source.place.z_um);
    const float weight = static_cast<float>(fading * source.strength / distance_um) *
                         std::exp(static_cast<float>(-distance_um / cell.decay_um));
    const std::int64_t ticks = std::llround((arrival + source.delay_frames) * shape_phases),
                       start = ticks / shape_phases - lead_frames_ - first_frame,
                       end = std::min(shape_frames_, std::ssize(trace) - start);
    const float* const shape = &shapes_[source.shape][ticks % shape_phases * shape_frames_];
    for (std::int64_t frame = std::max<std::int64_t>(-start, 0); frame < end; ++frame)
      trace[start + frame] += weight * shape[frame];
  }
}

void SimulatedCells::add(const CountRows& rows) const {
  const auto frames = static_cast<std::size_t>(rows.end_frame() - rows.first_frame);
  // A trace for each channel. An odd length keeps them from sharing the cache's sets.
  const std::size_t stride = frames | 17;
  thread_local std::vector<float> memory;
  memory.assign(stride * sites_.size(), 0);
  const std::span<float> traces = memory;
  for_each_spike(cells_.size(), rows.first_frame, rows.end_frame(),
                 [&](const Cell& cell, double moment, float scale, double shift_um) {
                   for (const std::uint32_t channel : cell.channels) {
                     draw(cell, moment, scale, shift_um, sites_[channel], rows.first_frame,
                          traces.subspan(channel * stride, frames));
                   }
                 });
  for (std::size_t frame = 0; frame < frames; ++frame) {
    float* const row = &rows.samples[frame * rows.width];
    for (std::size_t channel = 0; channel < sites_.size(); ++channel)
      row[channel] += traces[channel * stride + frame];
  }
}

std::vector<TrueSpike> SimulatedCells::spikes(std::int64_t first_frame, std::int64_t end_frame) const {
  std::vector<TrueSpike> found;
  // The peak lies between the shape's start and the latest arrival of its trough.
  std::vector<float> trace(lead_frames_ + max_delay_frames_);
  for_each_spike(units_, first_frame, end_frame,
                 [&](const Cell& cell, double moment, float scale, double shift_um) {
                   const std::int64_t start = std::llround(moment) - lead_frames_;
                   const float sign = cell.sources.front().strength > 0 ? -1 : 1;
                   TrueSpike spike{.unit = static_cast<std::int32_t>(&cell - cells_.data())};
                   float peak = 0;
                   for (const std::uint32_t channel : cell.channels) {
                     std::ranges::fill(trace, 0);
                     draw(cell, moment, sign * scale, shift_um,
                          {sites_[channel].x_um, sites_[channel].y_um, 0}, start, trace);
                     const auto top = std::ranges::max_element(trace);
                     if (*top <= peak) continue;
                     peak = *top;
                     spike.frame = start + (top - trace.begin());
                     spike.channel = static_cast<std::int32_t>(channel);
                   }
                   spike.amplitude_uv = sign * peak * static_cast<float>(simulated_uv_per_count);
                   spike.sigma = std::abs(spike.amplitude_uv) / static_cast<float>(own_noise_uv);
                   if (peak > 0 && spike.frame >= first_frame && spike.frame < end_frame)
                     found.push_back(spike);
                 });
  std::ranges::sort(found, {},
                    [](const TrueSpike& one) { return std::tuple(one.frame, one.channel, one.unit); });
  return found;
}

}  // namespace dsp
