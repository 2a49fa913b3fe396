// Multiplies each frame by a matrix with few terms a row: a selection, a montage, or any matrix of few
// inputs.
//
// A row of samples may be several frames, with the matrix repeated for each, so that a narrow signal fills
// vectors and planes. The last row may then be cut short.
#ifndef DSP_KERNELS_MIX_TERMS_K
#define DSP_KERNELS_MIX_TERMS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint mix_terms_run = 8u;

/// Grid: per_sample(rows, outputs, mix_terms_run).
struct MixTermsArgs {
  FloatsIn x;
  FloatsOut y;
  /// Both are terms by outputs.
  WordsIn sources;
  FloatsIn weights;
  /// What each output's sum starts from.
  FloatsIn constants;
  /// The samples of `y`.
  uint count;
  /// The samples in a row of `x`, and of `y`.
  uint inputs;
  uint outputs;
  uint terms;
};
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
