// Covariances about the mean, summed on the device, for the pairs of channels that share a neighbourhood.
#pragma once

#include <cstdint>
#include <vector>

#include "core/design/spatial/neighbourhoods.h"
#include "core/device/launch.h"
#include "core/signal/block.h"
#include "kernels/reduce/column_sums.k"
#include "kernels/reduce/covariance.k"

namespace dsp {

class Covariance {
 public:
  Covariance(Stream& stream, const Neighbourhoods& neighbourhoods);

  /// Divides by the number of frames, as numpy.cov does with `bias=True`.
  void measure(const Block& frames);
  /// Of two channels that share a neighbourhood.
  [[nodiscard]] double operator()(std::uint32_t first, std::uint32_t second) const;
  [[nodiscard]] double mean(std::size_t channel) const { return centres_[channel] + residuals_[channel]; }

 private:
  std::vector<float> find_centres(const Block& frames);
  void add_products(const Block& frames, const Buffer<float>& centres, std::size_t first_pair,
                    std::size_t pairs);

  Stream& stream_;
  KernelHandle<kernels::ColumnSumsArgs> column_sums_;
  KernelHandle<kernels::CovarianceArgs> covariance_;
  /// The first channels of two panels, the lower one in the upper half of the word. Ascending.
  std::vector<std::uint64_t> pairs_;
  /// A square of mean products for each pair, about centres that had to be floats.
  std::vector<double> products_;
  std::vector<float> centres_;
  /// How far each channel's mean lies from its centre.
  std::vector<double> residuals_;
};

}  // namespace dsp
