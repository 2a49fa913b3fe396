// Multiplies each frame by a matrix with few nonzero terms in each row, stored in ELLPACK format: a channel
// selection, a montage, or any matrix with few inputs.
//
// The kernel may treat several frames as one row of samples, with the matrix repeated for each, so that a
// narrow signal fills CPU vectors and GPU subgroups. The last row may then be incomplete.
#ifndef DSP_KERNELS_MIX_TERMS_K
#define DSP_KERNELS_MIX_TERMS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint mix_terms_run = 8u;

/// Grid: per_sample(rows, outputs, mix_terms_run).
struct MixTermsArgs {
  FloatsIn x;
  FloatsOut y;
  /// The input index and the weight of each term. Both have the shape [terms][outputs].
  WordsIn sources;
  FloatsIn weights;
  /// The constant added to each output.
  FloatsIn constants;
  /// The length of `y` in samples.
  uint count;
  /// The samples in a row of `x`, and of `y`.
  uint inputs;
  uint outputs;
  uint terms;
};

#ifndef DEVICE_CODE
/// How many of the neighbouring `outputs` take as many terms as the longest of their rows has.
inline std::size_t mix_terms_plan(std::size_t outputs, const DeviceLimits& device) {
  return device.is_gpu ? outputs : widest_vector;
}
#endif
DSP_KERNEL(mix_terms, MixTermsArgs, 0)

#ifdef DEVICE_CODE
MAIN(MixTermsArgs) {
  uint column = GLOBAL_ID % a.outputs, first = GLOBAL_ID / a.outputs * mix_terms_run;
  uint rows = (a.count + a.outputs - 1u - column) / a.outputs;
  if (first >= rows) return;

  float sums[mix_terms_run];
  UNROLL for (uint n = 0u; n < mix_terms_run; ++n) sums[n] = get(a.constants, column);
  for (uint entry = column; entry < a.terms * a.outputs; entry += a.outputs) {
    uint source = get(a.sources, entry);
    float weight = get(a.weights, entry);
    UNROLL for (uint n = 0u; n < mix_terms_run; ++n) {
      sums[n] += weight * get(a.x, min(first + n, rows - 1u) * a.inputs + source);
    }
  }
  UNROLL for (uint n = 0u; n < mix_terms_run; ++n) {
    if (first + n < rows) put(a.y, (first + n) * a.outputs + column, sums[n]);
  }
}
#endif
#endif
