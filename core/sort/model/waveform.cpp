#include "core/sort/model/waveform.h"

namespace dsp::sorting {

void Waveform::add(WaveformView other, float gain) {
  const SiteRange both = range & other.range;
  for (std::uint32_t site = both.first; site < both.end; ++site) (*this)[site] += gain * other[site];
}

float scored_dot(WaveformView first, WaveformView second) {
  const SiteRange both = first.range & second.range;
  Shape sums = Shape::Zero();
  for (std::uint32_t site = both.first; site < both.end; ++site)
    sums += first[site].cwiseProduct(second[site]);
  return sums.head<scored_shapes>().sum();
}

BandMatrix::BandMatrix(std::vector<SiteRange> rows) : rows_(std::move(rows)) {
  for (const SiteRange row : rows_) pitch_ = std::max<std::size_t>(pitch_, row.size());
  weights_.resize(rows_.size() * pitch_);
}

Shape BandMatrix::times(WaveformView input, std::uint32_t row) const {
  const SiteRange both = rows_[row] & input.range;
  Shape sum = Shape::Zero();
  for (std::uint32_t site = both.first; site < both.end; ++site) sum += (*this)(row, site) * input[site];
  return sum;
}

Waveform BandMatrix::times(WaveformView input, SiteRange rows) const {
  Waveform result(rows);
  for (std::uint32_t row = rows.first; row < rows.end; ++row) result[row] = times(input, row);
  return result;
}

}  // namespace dsp::sorting
