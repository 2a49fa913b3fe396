// Finds peak candidates, the first step of spike detection; detect.k is the second.
//
// A positive candidate has x[n] >= threshold, x[n] > x[n - 1] and x[n] >= x[n + 1]. A negative candidate
// meets the same conditions in -x. The result is a bitmap, in which each word covers 32 frames of one
// channel.
#ifndef DSP_KERNELS_CANDIDATES_K
#define DSP_KERNELS_CANDIDATES_K
#include "kernels/detect/frame_bits.h"
#include "kernels/detect/thresholds.h"

DSP_ARGUMENTS
DSP_CONSTANT uint candidates_run = 32u;

/// Grid: per_sample(frames, channels, candidates_run).
struct CandidatesArgs {
  FloatsIn x;
  /// See thresholds.h. Their product is above 0, and beyond any sample for a channel that is ignored.
  FloatsIn factors;
  FloatsIn levels;
  /// The candidate bitmap: bit n % 32 of word (n / 32) * channels + c stands for frame n of channel c.
  WordsOut candidate_bits;
  TimeRows pieces;
  uint frames;
  uint channels;
  /// Only frames in [first, end) can be candidates. `x` includes a frame before and a frame after that range.
  uint first;
  uint end;
  uint finds_negative;
  uint finds_positive;
};
DSP_KERNEL(candidates, CandidatesArgs, 0)

#ifdef DEVICE_CODE
MAIN(CandidatesArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * candidates_run;
  if (first >= a.frames) return;
  float values[candidates_run + 2u];
  UNROLL for (uint n = 0u; n < candidates_run + 2u; ++n) {
    values[n] = get(a.x, (min(max(first + n, 1u), a.frames) - 1u) * a.channels + channel);
  }
  // The run may reach into the next piece.
  uint piece = row_of(a.pieces, first, noise_piece),
       in_piece = noise_piece - (a.pieces.phase + first) % noise_piece;
  float factor = get(a.factors, channel), earlier = factor * get(a.levels, piece * a.channels + channel);
  float later = factor * get(a.levels, min(piece + 1u, a.pieces.last) * a.channels + channel);
  uint negative = 0u, positive = 0u;
  UNROLL for (uint n = 0u; n < candidates_run; ++n) {
    float before = values[n], value = values[n + 1u], after = values[n + 2u];
    float threshold = n < in_piece ? earlier : later;
    negative |= value <= -threshold && value < before && value <= after ? 1u << n : 0u;
    positive |= value >= threshold && value > before && value >= after ? 1u << n : 0u;
  }
  uint found = (a.finds_negative != 0u ? negative : 0u) | (a.finds_positive != 0u ? positive : 0u);
  put(a.candidate_bits, GLOBAL_ID, found & frames_of_word(first, a.first, a.end));
}
#endif
#endif
