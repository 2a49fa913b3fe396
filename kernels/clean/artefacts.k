// Lists the frames in which many electrodes are both large and steep, with how far the artefact reaches:
// CatGT's gfix rule.
#ifndef DSP_KERNELS_ARTEFACTS_K
#define DSP_KERNELS_ARTEFACTS_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
/// A record's further words: the frames that it reaches back, and on.
DSP_CONSTANT uint artefact_words = 2u;

/// Grid: plane_per_row(frames, channels).
struct ArtefactsArgs {
  /// `frames` to judge, with `halo + 1` more before them and `halo` after.
  FloatsIn x;
  /// A channel table: the least size; infinite for a channel that does not count.
  FloatsIn amplitudes;
  WordsOut found;
  uint frames;
  uint channels;
  /// The channels that must pass.
  uint quorum;
  float slope;
  /// Within this a channel has settled.
  float noise;
  uint halo;
};

/// For the largest sample of a frame that has its quorum.
DSP_FUNCTION void add_artefact(ArtefactsArgs of, uint index) {
  float side = get(of.x, index) < 0.0f ? -1.0f : 1.0f;
  uint back = 0u, on = 0u;
  while (back < of.halo && side * get(of.x, index - (back + 1u) * of.channels) > of.noise) ++back;
  while (on < of.halo && side * get(of.x, index + (on + 1u) * of.channels) > 0.0f) ++on;
  // The swing to the other side belongs to it too.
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
