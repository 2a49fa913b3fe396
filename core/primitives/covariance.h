// The covariance matrix of the channels, as numpy.cov, computed on the device. It covers only the pairs of
// channels that share a neighbourhood.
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
  /// The covariance of two channels, which must share a neighbourhood.
  [[nodiscard]] double operator()(std::uint32_t first, std::uint32_t second) const;
  [[nodiscard]] double mean(std::size_t channel) const { return centres_[channel] + residuals_[channel]; }

 private:
  std::vector<float> find_centres(const Block& frames);
  void add_products(const Block& frames, const Buffer<float>& centres, std::size_t first_pair,
                    std::size_t pairs);

  Stream& stream_;
  KernelHandle<kernels::ColumnSumsArgs> column_sums_;
  KernelHandle<kernels::CovarianceArgs> covariance_;
  /// Each pair of panels as `lower << 32 | upper`, where both are a panel's first channel. Ascending.
  std::vector<std::uint64_t> pairs_;
  /// For each pair of panels, the 16 by 16 mean products about `centres_`, which are the means rounded to
  /// float.
  std::vector<double> products_;
  std::vector<float> centres_;
  /// Each channel's mean minus its centre.
  std::vector<double> residuals_;
};

}  // namespace dsp
