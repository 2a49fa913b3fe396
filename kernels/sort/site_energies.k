// Measures a spike on each site near its own channel: the mean square of the signal in a short window.
#ifndef DSP_KERNELS_SITE_ENERGIES_K
#define DSP_KERNELS_SITE_ENERGIES_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(events, sites).
struct SiteEnergiesArgs {
  FloatsIn x;
  /// For each event, the index in `x` of its channel in the window's first frame.
  WordsIn indices;
  /// Shape [channels][sites]: the channels that are measured for an event on each channel.
  WordsIn neighbours;
  /// Shape [events][sites].
  FloatsOut y;
  uint events;
  uint channels;
  uint frames;
  uint sites;
};

DSP_FUNCTION float site_energy(SiteEnergiesArgs of, uint event, uint slot) {
  uint index = get(of.indices, event), own = index % of.channels;
  index = index - own + get(of.neighbours, own * of.sites + slot);
  float sum = 0.0f;
  for (uint frame = 0u; frame < of.frames; ++frame) {
    float value = get(of.x, index + frame * of.channels);
    sum += value * value;
  }
  return sum / float(of.frames);
}
DSP_KERNEL(site_energies, SiteEnergiesArgs, 0)

#ifdef DEVICE_CODE
MAIN(SiteEnergiesArgs) {
  uint event = GLOBAL_ID / a.sites;
  if (event < a.events) put(a.y, GLOBAL_ID, site_energy(a, event, GLOBAL_ID % a.sites));
}
#endif
#endif
