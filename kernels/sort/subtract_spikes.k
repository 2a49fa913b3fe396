// Subtracts spikes from a signal, in place. Each is a template in the time basis, scaled, and delayed by a
// fraction of a frame.
#ifndef DSP_KERNELS_SUBTRACT_SPIKES_K
#define DSP_KERNELS_SUBTRACT_SPIKES_K
#include "kernels/sort/basis.h"

DSP_ARGUMENTS
DSP_CONSTANT uint subtraction_run = 8u, subtraction_words = 5u;

/// Grid: per_sample(frames, channels, subtraction_run).
struct SubtractSpikesArgs {
  FloatsOut x;
  /// For each spike, in order of time: its first frame times `spike_phases` plus its phase; its first site;
  /// its number of sites; its index in `templates`; and the bits of its scale.
  WordsIn spikes;
  /// For each run of frames, the first spike that overlaps it and one past the last.
  WordsIn overlaps;
  /// Each of shape [basis_shapes][sites].
  FloatsIn templates;
  /// Shape [spike_phases][span][basis_shapes], aligned to 16 bytes.
  FloatsIn shapes;
  uint frames;
  uint channels;
  uint span;
};
DSP_KERNEL(subtract_spikes, SubtractSpikesArgs, 128)

#ifdef DEVICE_CODE
MAIN(SubtractSpikesArgs) {
  uint row = GLOBAL_ID / a.channels, channel = GLOBAL_ID % a.channels, first = row * subtraction_run;
  if (first >= a.frames) return;
  float sums[subtraction_run];
  UNROLL for (uint n = 0u; n < subtraction_run; ++n) sums[n] = 0.0f;
  bool is_touched = false;
  for (uint spike = get(a.overlaps, 2u * row), end = get(a.overlaps, 2u * row + 1u); spike < end; ++spike) {
    WordsIn fields = sub(a.spikes, spike * subtraction_words, subtraction_words);
    uint site = channel - get(fields, 1u), sites = get(fields, 2u), time = get(fields, 0u);
    if (site >= sites) continue;
    is_touched = true;
    float weights[basis_shapes];
    UNROLL for (uint k = 0u; k < basis_shapes; ++k) {
      weights[k] = float_of(get(fields, 4u)) * get(a.templates, get(fields, 3u) + k * sites + site);
    }
    UNROLL for (uint n = 0u; n < subtraction_run; ++n) {
      uint t = first + n - time / spike_phases;
      if (t < a.span) {
        UNROLL for (uint k = 0u; k < basis_shapes; k += 4u) {
          Quad by = get4(a.shapes, ((time % spike_phases * a.span + t) * basis_shapes + k) / 4u);
          sums[n] +=
              weights[k] * by.x + weights[k + 1u] * by.y + weights[k + 2u] * by.z + weights[k + 3u] * by.w;
        }
      }
    }
  }
  UNROLL for (uint n = 0u; n < subtraction_run; ++n) {
    uint index = (first + n) * a.channels + channel;
    if (is_touched && first + n < a.frames) put(a.x, index, get(a.x, index) - sums[n]);
  }
}
#endif
#endif
