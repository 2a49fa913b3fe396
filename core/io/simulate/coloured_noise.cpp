#include "core/io/simulate/coloured_noise.h"

#include <array>
#include <cmath>

#include "core/io/simulate/probe_layout.h"

namespace dsp {
namespace {

constexpr int noise_octaves = 7;
constexpr double shared_noise_um = 50;

/// The sum of the octaves' variances, if each starts with 1. The spline's taps after n doublings give the
/// nth.
double variance_of_octaves() {
  std::vector<double> taps{1};
  double variance = 0;
  for (int octave = 1; octave <= noise_octaves; ++octave) {
    std::vector<double> doubled(2 * taps.size() + 2);
    for (std::size_t index = 0; index < taps.size(); ++index) {
      for (std::size_t place = 2 * index; const double weight : {0.25, 0.75, 0.75, 0.25})
        doubled[place++] += weight * taps[index];
    }
    taps = std::move(doubled);
    for (const double tap : taps) variance += std::ldexp(tap * tap, -octave);
  }
  return variance;
}

}  // namespace

ColouredNoise::ColouredNoise(const Noise& random, const ChannelTable& table, double level_uv)
    : random_(random), links_(table.size()) {
  const double counts = level_uv / simulated_uv_per_count / std::sqrt(variance_of_octaves());
  for (std::size_t channel = 0; channel < table.size(); ++channel) {
    Link& link = links_[channel];
    const Position site = *table[channel].position;
    for (std::size_t other = channel - std::min<std::size_t>(channel, 16); other < channel; ++other) {
      const Position before = *table[other].position;
      const auto shared = static_cast<float>(
          std::exp(-std::hypot(site.x_um - before.x_um, site.y_um - before.y_um) / shared_noise_um));
      if (shared > link.shared) link = {other, shared};
    }
    link.own = static_cast<float>(counts * std::sqrt(1 - link.shared * link.shared));
  }
}

void ColouredNoise::add(const CountRows& rows) const { add_octaves(0, rows); }

void ColouredNoise::add_octaves(int octave, const CountRows& rows) const {
  // Rows 2n and 2n + 1 lie between the slow rows n and n + 1.
  const std::int64_t first = rows.first_frame / 2, end = (rows.end_frame() + 1) / 2 + 1;
  thread_local std::array<std::vector<float>, noise_octaves> memory;
  memory[octave].resize((end - first) * rows.width);
  const CountRows slow{memory[octave], rows.width, first};
  for (std::int64_t frame = first; frame < end; ++frame) {
    const std::span<float> row = slow.row(frame);
    random_.branch(octave).branch(frame).fill_normal(0, row);
    for (std::size_t channel = 0; const Link& link : links_) {
      row[channel] = link.own * row[channel] + link.shared * row[link.nearest];
      ++channel;
    }
  }
  if (octave + 1 < noise_octaves) add_octaves(octave + 1, slow);
  for (std::int64_t frame = rows.first_frame; frame < rows.end_frame(); ++frame) {
    const float *const near = slow.row(frame / 2 + frame % 2).data(), *const far =
                                                                          slow.row(frame / 2 + 1 - frame % 2)
                                                                              .data();
    float* const row = rows.row(frame).data();
    for (std::size_t channel = 0; channel < links_.size(); ++channel)
      row[channel] += 0.75F * near[channel] + 0.25F * far[channel];
  }
}

}  // namespace dsp
