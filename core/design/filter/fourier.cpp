#include "core/design/filter/fourier.h"

#include <bit>
#include <unsupported/Eigen/FFT>

namespace dsp {

Complexes fourier_transform(Complexes values, std::size_t size) {
  values.resize(size);
  if (size == 1) return values;
  // The planner caches its twiddle factors for later calls of the same size.
  thread_local Eigen::FFT<double> planner;
  Complexes spectrum(size);
  planner.fwd(spectrum.data(), values.data(), static_cast<Eigen::Index>(size));
  return spectrum;
}

std::vector<double> convolve(std::span<const double> first, std::span<const double> second) {
  std::vector<double> result(first.size() + second.size() - 1);
  if (std::min(first.size(), second.size()) <= 64) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      for (std::size_t j = 0; j < second.size(); ++j) result[i + j] += first[i] * second[j];
    }
    return result;
  }
  const std::size_t size = std::bit_ceil(result.size());
  Complexes product = fourier_transform({first.begin(), first.end()}, size);
  const Complexes other = fourier_transform({second.begin(), second.end()}, size);
  for (std::size_t bin = 0; bin < size; ++bin) product[bin] = std::conj(product[bin] * other[bin]);
  product = fourier_transform(std::move(product), size);
  for (std::size_t index = 0; index < result.size(); ++index)
    result[index] = product[index].real() / static_cast<double>(size);
  return result;
}

}  // namespace dsp
