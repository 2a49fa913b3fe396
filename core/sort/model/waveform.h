// A waveform on consecutive sites, held as weights of the time basis, and matrices that mix nearby sites.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "core/sort/model/sites.h"
#include "kernels/sort/basis.h"

namespace dsp::sorting {

using kernels::basis_shapes;
using kernels::scored_shapes;

/// The weights of the basis on one site.
using Shape = Eigen::Matrix<float, basis_shapes, 1>;
static_assert(sizeof(Shape) == basis_shapes * sizeof(float));

/// It is 0 outside its range.
struct WaveformView {
  SiteRange range;
  const Shape* shapes = nullptr;

  const Shape& operator[](std::uint32_t site) const { return shapes[site - range.first]; }
};

struct Waveform {
  Waveform() = default;
  /// All 0.
  explicit Waveform(SiteRange sites) : range(sites), shapes(sites.size(), Shape::Zero()) {}
  Waveform(SiteRange sites, WaveformView values) : Waveform(sites) { add(values, 1); }

  operator WaveformView() const { return {range, shapes.data()}; }
  Shape& operator[](std::uint32_t site) { return shapes[site - range.first]; }
  const Shape& operator[](std::uint32_t site) const { return shapes[site - range.first]; }
  /// Only within its own range.
  void add(WaveformView other, float gain);

  SiteRange range;
  std::vector<Shape> shapes;
};

/// The dot product, over the scored shapes.
float scored_dot(WaveformView first, WaveformView second);

/// A square matrix whose rows have their weights on consecutive sites.
class BandMatrix {
 public:
  BandMatrix() = default;
  /// Each row's weights are at first all 0.
  explicit BandMatrix(std::vector<SiteRange> rows);

  [[nodiscard]] SiteRange columns(std::uint32_t row) const { return rows_[row]; }
  float& operator()(std::uint32_t row, std::uint32_t column) {
    return weights_[row * pitch_ + column - rows_[row].first];
  }
  float operator()(std::uint32_t row, std::uint32_t column) const {
    return weights_[row * pitch_ + column - rows_[row].first];
  }
  /// One row of the product with `input`.
  [[nodiscard]] Shape times(WaveformView input, std::uint32_t row) const;
  [[nodiscard]] Waveform times(WaveformView input, SiteRange rows) const;

 private:
  std::vector<SiteRange> rows_;
  std::size_t pitch_ = 0;
  std::vector<float> weights_;
};

}  // namespace dsp::sorting
