// The score that one unit's spike, the source, gives to each of 16 other units, the targets, at every lag.
//
// With m[k][j] the sum over the sites of source[site][k] * target[site][j], the score at a lag is the sum of
// m[k][j] * lagged[lag][k][j]. So only the first step depends on the number of sites.
#ifndef DSP_KERNELS_TEMPLATE_PRODUCTS_K
#define DSP_KERNELS_TEMPLATE_PRODUCTS_K
#include "kernels/sort/basis.h"

DSP_ARGUMENTS
DSP_CONSTANT uint shape_pairs = basis_shapes * scored_shapes, product_job_words = 4u;

/// Grid: per_sample(jobs, unit_panel).
struct TemplateProductsArgs {
  /// For each job: the index in `sources` and in `targets` of the first site that they share, the number of
  /// such sites, and the distance in `targets` from one shape to the next.
  WordsIn jobs;
  /// Each source's template times the noise's inverse covariance, of shape [sites][basis_shapes].
  FloatsIn sources;
  /// Each panel's templates, of shape [scored_shapes][sites][unit_panel].
  FloatsIn targets;
  /// Shape [lags][basis_shapes][scored_shapes], aligned to 16 bytes.
  FloatsIn lagged;
  /// Shape [jobs][lags][unit_panel].
  FloatsOut products;
  uint count;
  uint lags;
};
DSP_KERNEL(template_products, TemplateProductsArgs, 64)

#ifdef DEVICE_CODE
MAIN(TemplateProductsArgs) {
  uint job = GLOBAL_ID / unit_panel, lane = GLOBAL_ID % unit_panel;
  if (job >= a.count) return;
  uint source = get(a.jobs, job * product_job_words),
       target = get(a.jobs, job * product_job_words + 1u) + lane;
  uint sites = get(a.jobs, job * product_job_words + 2u), pitch = get(a.jobs, job * product_job_words + 3u);
  float m[shape_pairs];
  UNROLL for (uint k = 0u; k < basis_shapes; ++k) {
    UNROLL for (uint j = 0u; j < scored_shapes; ++j) m[k * scored_shapes + j] = 0.0f;
  }
  for (uint site = 0u; site < sites; ++site) {
    float weights[scored_shapes];
    UNROLL for (uint j = 0u; j < scored_shapes; ++j) {
      weights[j] = get(a.targets, target + j * pitch + site * unit_panel);
    }
    UNROLL for (uint k = 0u; k < basis_shapes; ++k) {
      float weight = get(a.sources, source + site * basis_shapes + k);
      UNROLL for (uint j = 0u; j < scored_shapes; ++j) m[k * scored_shapes + j] += weight * weights[j];
    }
  }
  for (uint lag = 0u; lag < a.lags; ++lag) {
    float even = 0.0f, odd = 0.0f;
    UNROLL for (uint i = 0u; i < shape_pairs; i += 4u) {
      Quad by = get4(a.lagged, (lag * shape_pairs + i) / 4u);
      even += m[i] * by.x + m[i + 2u] * by.z;
      odd += m[i + 1u] * by.y + m[i + 3u] * by.w;
    }
    put(a.products, (job * a.lags + lag) * unit_panel + lane, even + odd);
  }
}
#endif
#endif
