#include "core/design/learn/quantised_noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/quantiles.h"
#include "core/design/filter/fourier.h"

namespace dsp {

// The Fourier transform of a smooth histogram falls to 0 and stays there. With clusters it rises again, at
// one cycle for each step.
std::optional<Quantisation> find_quantisation(const std::vector<double>& samples, double deviation) {
  constexpr std::size_t bins = 2048;
  constexpr double bins_in_spread = 48, most_steps = 6.5;
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  double spread = 0;
  for (const double sample : samples) spread += std::abs(sample - mean) / count;
  if (!(spread > 0) || !std::isfinite(spread)) return std::nullopt;

  // The histogram wraps around, which leaves its transform the same.
  const double width = spread / bins_in_spread, span = width * bins;
  Complexes histogram(bins);
  // Sharing each sample between two bins keeps much finer steps from showing as aliases.
  for (const double sample : samples) {
    const double place = (sample - mean) / width, below = std::floor(place);
    const auto bin = static_cast<std::size_t>(std::llround(below));
    histogram[bin % bins] += (1 - (place - below)) / count;
    histogram[(bin + 1) % bins] += (place - below) / count;
  }
  const Complexes transform = fourier_transform(std::move(histogram), bins);

  std::vector<double> rises{0};
  double lowest = 1;
  for (std::size_t cycles = 1;
       cycles < bins / 3 && deviation * static_cast<double>(cycles) <= most_steps * span; ++cycles) {
    const double size = std::sqrt(std::norm(transform[cycles]));
    lowest = std::min(lowest, size);
    rises.push_back(size - lowest);
  }
  // Chance alone gives rises of about 1 / sqrt(count).
  const double highest = std::ranges::max(rises);
  if (highest < std::max(0.1, 4.5 / std::sqrt(count))) return std::nullopt;
  // The first of the high peaks is the step, and the others are its harmonics.
  std::size_t peak = 1;
  while (rises[peak] < 0.7 * highest || (peak + 1 < rises.size() && rises[peak + 1] > rises[peak])) ++peak;
  const double step = span / static_cast<double>(peak);

  // Saturation and slow waves make clusters too, but only noise keeps hopping between them.
  std::size_t hops = 0;
  for (std::size_t index = 1; index < samples.size(); ++index)
    hops += std::abs(samples[index] - samples[index - 1]) > step / 2 ? 1 : 0;
  if (10 * hops < samples.size()) return std::nullopt;
  return Quantisation{step, std::abs(transform[peak])};
}

double quantised_noise(std::vector<double> samples, Quantisation quantisation, double level) {
  const double centre = upper_median(samples);
  // Start from the most that the noise can be, and narrow down.
  double noise = level + 0.75 * quantisation.step;
  for (int round = 0; round < 3; ++round) {
    const double reach = std::max(3.5 * noise, 1.5 * quantisation.step);
    double count = 0, sum = 0, squares = 0;
    for (const double sample : samples) {
      if (std::abs(sample - centre) > reach) continue;
      ++count;
      sum += sample - centre;
      squares += (sample - centre) * (sample - centre);
    }
    noise = std::sqrt(std::max(squares - sum * sum / count, 0.0) / count);
  }
  // Any distribution with steep sides shows blurred clusters. Those only ever make the deviation much too
  // small, so they may only raise the level.
  return quantisation.sharpness > 0.5 ? noise : std::max(noise, level);
}

}  // namespace dsp
