// Cuts waveforms out of a signal, at fractions of a frame, and gives their weights in the time basis.
#ifndef DSP_KERNELS_PROJECT_SPIKES_K
#define DSP_KERNELS_PROJECT_SPIKES_K
#include "kernels/sort/basis.h"

DSP_ARGUMENTS
DSP_CONSTANT uint projection_words = 4u;

/// Grid: subgroup_per_row(count, sites).
struct ProjectSpikesArgs {
  FloatsIn x;
  /// For each waveform: its first frame times `spike_phases` plus its phase; its first site; its number of
  /// sites; and the number of sites of all waveforms before it.
  WordsIn cuts;
  /// Shape [spike_phases][span][basis_shapes], aligned to 16 bytes.
  FloatsIn filters;
  /// Shape [sites][basis_shapes], aligned to 16 bytes.
  FloatsOut weights;
  uint count;
  uint channels;
  uint span;
};
DSP_KERNEL(project_spikes, ProjectSpikesArgs, 128)

#ifdef DEVICE_CODE
MAIN(ProjectSpikesArgs) {
  uint cut = GROUP_ID * (GROUP_SIZE / SUBGROUP) + SUBGROUP_IN_GROUP;
  if (cut >= a.count) return;
  WordsIn fields = sub(a.cuts, cut * projection_words, projection_words);
  uint time = get(fields, 0u), quads = basis_shapes / 4u;
  for (uint site = LANE; site < get(fields, 2u); site += SUBGROUP) {
    uint index = time / spike_phases * a.channels + get(fields, 1u) + site;
    float sums[basis_shapes];
    UNROLL for (uint k = 0u; k < basis_shapes; ++k) sums[k] = 0.0f;
    for (uint t = 0u; t < a.span; ++t) {
      float value = get(a.x, index + t * a.channels);
      UNROLL for (uint k = 0u; k < basis_shapes; k += 4u) {
        Quad by = get4(a.filters, (time % spike_phases * a.span + t) * quads + k / 4u);
        sums[k] += value * by.x;
        sums[k + 1u] += value * by.y;
        sums[k + 2u] += value * by.z;
        sums[k + 3u] += value * by.w;
      }
    }
    UNROLL for (uint k = 0u; k < basis_shapes; k += 4u) {
      put4(a.weights, (get(fields, 3u) + site) * quads + k / 4u,
           quad_of(sums[k], sums[k + 1u], sums[k + 2u], sums[k + 3u]));
    }
  }
}
#endif
#endif
