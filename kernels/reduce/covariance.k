// Sums for a covariance matrix: the sum over frames of (x_i - centre_i) * (x_j - centre_j). Channels are
// grouped into panels of 16, and only the listed pairs of panels are computed.
//
// Whitening divides by the smallest eigenvalues, so plain float32 sums are not accurate enough, and not every
// GPU has doubles. So a few frames at a time are summed in float, and added to the total by compensated
// (Kahan) summation.
#ifndef DSP_KERNELS_COVARIANCE_K
#define DSP_KERNELS_COVARIANCE_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint covariance_panel = 16u;
/// The threads for one pair of panels. Each computes 4 by 4 sums.
DSP_CONSTANT uint covariance_workers = 16u;

/// Grid: per_sample(frames, pairs * covariance_workers, run).
struct CovarianceArgs {
  FloatsIn x;
  FloatsIn centres;
  /// For each pair, the first channel of both panels.
  WordsIn panels;
  /// For each run and pair: 16 by 16 totals, then their rounding errors. Entries beyond the last channel are
  /// meaningless.
  FloatsOut sums;
  uint frames;
  uint channels;
  uint pairs;
  uint run;
};
DSP_KERNEL(covariance, CovarianceArgs, 128)

#ifdef DEVICE_CODE
MAIN(CovarianceArgs) {
  uint worker = GLOBAL_ID % covariance_workers, cell = GLOBAL_ID / covariance_workers;
  uint pair = cell % a.pairs, first = cell / a.pairs * a.run, end = min(first + a.run, a.frames);
  if (first >= a.frames) return;

  // The first four are this worker's rows, and the others its columns.
  uint channels[8];
  float centres[8];
  UNROLL for (uint i = 0u; i < 8u; ++i) {
    uint within_panel = i % 4u * 4u + (i < 4u ? worker / 4u : worker % 4u);
    channels[i] = min(get(a.panels, 2u * pair + i / 4u) + within_panel, a.channels - 1u);
    centres[i] = get(a.centres, channels[i]);
  }
  float totals[16], errors[16];
  UNROLL for (uint i = 0u; i < 16u; ++i) totals[i] = errors[i] = 0.0f;

  for (uint frame = first; frame < end; frame += 4u) {
    float parts[16];
    UNROLL for (uint i = 0u; i < 16u; ++i) parts[i] = errors[i];
    UNROLL for (uint n = 0u; n < 4u; ++n) {
      PRECISE float values[8];
      UNROLL for (uint i = 0u; i < 8u; ++i) {
        values[i] = frame + n < end ? get(a.x, (frame + n) * a.channels + channels[i]) - centres[i] : 0.0f;
      }
      UNROLL for (uint i = 0u; i < 16u; ++i) parts[i] += values[i / 4u] * values[4u + i % 4u];
    }
    UNROLL for (uint i = 0u; i < 16u; ++i) {
      PRECISE float total = totals[i] + parts[i];
      PRECISE float lost = parts[i] - (total - totals[i]);
      totals[i] = total;
      errors[i] = lost;
    }
  }

  uint square = covariance_panel * covariance_panel;
  UNROLL for (uint i = 0u; i < 16u; ++i) {
    uint index =
        cell * 2u * square + (i / 4u * 4u + worker / 4u) * covariance_panel + i % 4u * 4u + worker % 4u;
    put(a.sums, index, totals[i]);
    put(a.sums, index + square, errors[i]);
  }
}
#endif
#endif
