// Extracts each event's waveform: the frames around the event, on the channels near its own. With `aligns`,
// the waveform is interpolated so that the peak's sub-sample time falls on a frame.
#ifndef DSP_KERNELS_CUT_WAVEFORMS_K
#define DSP_KERNELS_CUT_WAVEFORMS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint no_site = 0xffffffffu;
/// The extra frames to either side that the interpolation reads.
DSP_CONSTANT uint align_halo = 3u;

/// Grid: per_sample(events, frames * sites).
struct CutWaveformsArgs {
  FloatsIn x;
  /// For each event, the index of its sample in `x`.
  WordsIn indices;
  /// Shape [channels][sites]: each channel's neighbours, padded with `no_site`.
  WordsIn neighbours;
  /// For each event: its shift in frames, then its waveform, of shape [frames][sites].
  FloatsOut y;
  uint events;
  uint channels;
  uint before;
  uint frames;
  uint sites;
  uint aligns;
};

/// The offset in frames from a peak sample to the vertex of the parabola through it and its two neighbours.
DSP_FUNCTION float shift_of(CutWaveformsArgs of, uint index) {
  float before = get(of.x, index - of.channels), peak = get(of.x, index),
        after = get(of.x, index + of.channels);
  float bend = (before - peak) + (after - peak);
  return of.aligns == 0u || bend == 0.0f ? 0.0f : 0.5f * (before - after) / bend;
}

/// The signal `shift` frames after `index`, by Lagrange interpolation through the seven nearest frames.
DSP_FUNCTION float shifted_sample(CutWaveformsArgs of, uint index, float shift) {
  if (of.aligns == 0u) return get(of.x, index);
  float sum = 0.0f;
  UNROLL for (uint node = 0u; node <= 2u * align_halo; ++node) {
    float weight = 1.0f;
    UNROLL for (uint other = 0u; other <= 2u * align_halo; ++other) {
      if (other != node)
        weight *= (shift + float(align_halo) - float(other)) * (1.0f / (float(node) - float(other)));
    }
    sum += weight * get(of.x, index + (node - align_halo) * of.channels);
  }
  return sum;
}
DSP_KERNEL(cut_waveforms, CutWaveformsArgs, 0)

#ifdef DEVICE_CODE
MAIN(CutWaveformsArgs) {
  uint size = a.frames * a.sites, event = GLOBAL_ID / size, place = GLOBAL_ID % size;
  if (event >= a.events) return;
  uint index = get(a.indices, event), own = index % a.channels,
       site = get(a.neighbours, own * a.sites + place % a.sites);
  float shift = shift_of(a, index);
  if (place == 0u) put(a.y, event * (size + 1u), shift);
  put(a.y, event * (size + 1u) + 1u + place,
      site == no_site
          ? 0.0f
          : shifted_sample(a, index - own + site + (place / a.sites - a.before) * a.channels, shift));
}
#endif
#endif
