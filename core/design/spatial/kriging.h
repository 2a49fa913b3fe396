// Interpolates a signal between sites by kriging. It matches SpikeInterface's
// `get_spatial_interpolation_kernel`.
//
// With K = exp(-(distance / scale)^exponent), the weights for a target are K(target, sites) times the inverse
// of K(sites, sites) + 1e-6 I. Between the lowest and the highest site they are scaled to the sum 1.
#pragma once

#include "core/design/spatial/sparse_matrix.h"
#include "core/signal/channel_table.h"

namespace dsp {

class Kriging {
 public:
  struct Kernel {
    double scale_um = 20, exponent = 1;
  };

  /// The sites are those `channels` of the table, which must have positions.
  Kriging(const ChannelTable& table, std::vector<std::uint32_t> channels, Kernel kernel);

  /// Whether the depth lies between the lowest and the highest site.
  [[nodiscard]] bool covers(double y_um) const { return y_um >= low_um_ && y_um <= high_um_; }
  /// The weight of each channel. Those that are too small to matter in float32 are left out.
  [[nodiscard]] SparseRow weights_at(const Position& target) const;

 private:
  /// (distance / scale)^exponent
  [[nodiscard]] double remoteness(const Position& one, const Position& other) const;

  Kernel kernel_;
  std::vector<std::uint32_t> channels_;
  std::vector<Position> sites_;
  double low_um_, high_um_;
  /// Symmetric.
  std::vector<double> inverse_;
  /// Sites that are further from a target add nothing.
  double reach_um_;
};

}  // namespace dsp
