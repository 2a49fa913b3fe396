// The products of the templates with each other, at every lag. They say what a spike adds to the scores.
#pragma once

#include "core/device/launch.h"
#include "core/sort/match/placement.h"
#include "kernels/sort/template_products.k"

namespace dsp::sorting {

struct Products {
  /// Shape [jobs][lags][unit_panel].
  Buffer<float> tables;
  std::uint32_t lags = 0, zero_lag = 0;
};

class TemplateMultiplier {
 public:
  TemplateMultiplier(Stream& stream, const LaggedShapes& lagged);

  [[nodiscard]] Products multiply(const Placement& placement);

 private:
  Stream& stream_;
  std::uint32_t lags_, zero_lag_;
  KernelHandle<kernels::TemplateProductsArgs> kernel_;
  Buffer<float> lagged_;
  Pool pool_;
};

}  // namespace dsp::sorting
