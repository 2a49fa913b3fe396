#include "core/design/learn/noise_profile.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/quantiles.h"

namespace dsp {
namespace {

/// Leaves the zeros out, and is 0 if nothing else is there.
double positive_median(std::vector<double> values) {
  std::erase(values, 0.0);
  return values.empty() ? 0 : median_of(values);
}

/// The standard deviation of the sizes' logarithms. It is measured from piece to piece, so that a step in
/// the noise does not count.
double scatter_of(const std::vector<double>& sizes) {
  constexpr double usual_scatter = 0.1, median_step = 0.954;
  std::vector<double> steps;
  for (std::size_t piece = 1; piece < sizes.size(); ++piece) {
    if (sizes[piece] > 0 && sizes[piece - 1] > 0)
      steps.push_back(std::abs(std::log(sizes[piece] / sizes[piece - 1])));
  }
  return steps.size() < 16 ? usual_scatter : positive_median(steps) / median_step;
}

}  // namespace

double usual_deviation(const ChannelTable& table, std::vector<double>& deviations) {
  std::vector<double> usable;
  for (std::size_t channel = 0; channel < table.size(); ++channel) {
    // The inverse of anything smaller is beyond float32.
    if (is_flat(table[channel], deviations[channel]) || deviations[channel] < 1e-19) deviations[channel] = 0;
    if (table[channel].is_active() && std::isfinite(deviations[channel]))
      usable.push_back(deviations[channel]);
  }
  const double usual = positive_median(usable);
  return usual > 0 ? usual : 1;
}

StepProfile step_profile(const std::vector<float>& steps, std::size_t run_length, double largest) {
  std::vector<double> runs(steps.size() / run_length);
  const auto length = static_cast<double>(run_length), count = static_cast<double>(runs.size());
  double mean = HUGE_VAL;
  // Each pass clips the steps by the mean of the pass before.
  for (int pass = 0; pass < 3; ++pass) {
    for (std::size_t step = 0; double& run : runs) {
      run = 0;
      for (const std::size_t end = step + run_length; step < end; ++step)
        run += std::min<double>(steps[step], largest * mean);
      run /= length;
    }
    mean = std::reduce(runs.begin(), runs.end()) / count;
  }
  if (!(mean > 0 && std::isfinite(mean))) return {};
  double variance = 0, roughest = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    variance += std::pow(runs[index] / mean - 1, 2) * length / count;
    if (index > 0) roughest = std::max(roughest, (runs[index - 1] + runs[index]) / (2 * mean) - 1);
  }
  // Among about a hundred pairs of runs, the roughest of Gaussian noise lies this many deviations out.
  constexpr double usual_roughest = 2.8;
  return {mean, std::max(variance, 2 * length * std::pow(roughest / usual_roughest, 2))};
}

NoiseProfile noise_profile(const std::vector<double>& sizes) {
  const double scatter = scatter_of(sizes),
               pieces = std::max(static_cast<double>(sizes.size() - std::ranges::count(sizes, 0.0)), 1.0);
  // Five standard errors of a median of that many pieces, and of the usual size. The limits make sure that
  // small drifts leave the level alone, and that noise which doubles does not.
  const auto ratio = [&](double count, double least) {
    return std::clamp(std::exp(5 * scatter * std::sqrt(1.5 / count + 1.5 / pieces)), least, 1.6);
  };
  NoiseProfile profile{.quick_ratio = ratio(8, 1.25), .slow_ratio = ratio(64, 1.1)};

  std::vector<double> stretches;
  for (auto first = sizes.begin(); sizes.end() - first >= std::ptrdiff_t{pieces_per_stretch};
       first += pieces_per_stretch) {
    const std::vector<double> own(first, first + pieces_per_stretch);
    stretches.push_back(std::ranges::count(own, 0.0) > 0 ? 0 : positive_median(own));
  }
  // Of two equally common sizes, the median would be neither.
  std::vector<double> sound = stretches;
  std::erase(sound, 0.0);
  const double middle = sound.empty() ? 0 : upper_median(sound);
  double sum = 0, count = 0;
  for (const double size : stretches) {
    profile.is_steady.push_back(size > 0 &&
                                std::max(size, middle) <= profile.quick_ratio * std::min(size, middle));
    sum += profile.is_steady.back() ? size : 0;
    count += profile.is_steady.back() ? 1 : 0;
  }
  profile.usual_size = count > 0 ? sum / count : positive_median(sizes);
  return profile;
}

}  // namespace dsp
