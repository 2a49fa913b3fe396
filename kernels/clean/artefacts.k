// Detects artefacts by CatGT's gfix rule, and lists each with its extent in time.
//
// Frame n is an artefact if at least `quorum` channels have both |x[n]| >= amplitude and
// |x[n] - x[n - 1]| >= slope. The extent is measured on the largest of those channels.
#ifndef DSP_KERNELS_ARTEFACTS_K
#define DSP_KERNELS_ARTEFACTS_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
/// The extra words of each record: how many frames the artefact extends before its frame, and how many after.
DSP_CONSTANT uint artefact_words = 2u;

/// Grid: subgroup_per_row(frames, channels).
struct ArtefactsArgs {
  /// The `frames` to test, with `halo + 1` more before them and `halo` after.
  FloatsIn x;
  /// Per-channel constants: the minimum amplitude, or infinity for a channel that is ignored.
  FloatsIn amplitudes;
  WordsOut found;
  uint frames;
  uint channels;
  /// The number of channels that must pass both tests.
  uint quorum;
  float slope;
  /// A channel has settled once |x| is at most this.
  float noise;
  uint halo;
};

/// Measures and records an artefact, given the index of its frame's largest passing sample.
DSP_FUNCTION void add_artefact(ArtefactsArgs of, uint index) {
  float side = get(of.x, index) < 0.0f ? -1.0f : 1.0f;
  uint back = 0u, on = 0u;
  while (back < of.halo && side * get(of.x, index - (back + 1u) * of.channels) > of.noise) ++back;
  while (on < of.halo && side * get(of.x, index + (on + 1u) * of.channels) > 0.0f) ++on;
  // The overshoot after the zero crossing belongs to the artefact too.
  if (on < of.halo) ++on;
  while (on < of.halo && side * get(of.x, index + (on + 1u) * of.channels) < -of.noise) ++on;
  uint place = add_event(of.found, index, get(of.x, index), artefact_words);
  put(of.found, place, back);
  put(of.found, place + 1u, on);
}
DSP_KERNEL(artefacts, ArtefactsArgs, 0)

#ifdef DEVICE_CODE
MAIN(ArtefactsArgs) {
  uint frame = GROUP_ID * (GROUP_SIZE / SUBGROUP) + SUBGROUP_IN_GROUP,
       start = (frame + a.halo + 1u) * a.channels;
  if (frame >= a.frames) return;
  uint count = 0u, largest = 0u, where = 0u;
  for (uint channel = LANE; channel < a.channels; channel += SUBGROUP) {
    float value = get(a.x, start + channel), before = get(a.x, start + channel - a.channels);
    if (abs(value) >= get(a.amplitudes, channel) && abs(value - before) >= a.slope) {
      ++count;
      if (bits_of(abs(value)) > largest) where = channel;
      largest = max(largest, bits_of(abs(value)));
    }
  }
  if (subgroup_sum(count) < a.quorum) return;
  uint top = subgroup_max(largest);
  where = subgroup_min(count != 0u && largest == top ? where : a.channels);
  if (LANE == 0u) add_artefact(a, start + where);
}
#endif
#endif
