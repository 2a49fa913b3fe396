// Multiplies each frame by a matrix, dense or sparse.
//
// The outputs come in panels of 16. A panel lists the inputs that any of its outputs draws on, with 16
// weights for each. Neighbouring outputs share most of their inputs, so a local matrix wastes little and a
// dense one nothing.
#ifndef DSP_KERNELS_MIX_CHANNELS_K
#define DSP_KERNELS_MIX_CHANNELS_K
#include "kernels/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint mix_panel = 16u;
/// A panel's list is padded to a multiple of this, with weights of 0.
DSP_CONSTANT uint mix_step = 8u;
DSP_CONSTANT uint mix_frames = 256u;

/// Grid: group_per_tile(frames, outputs, mix_frames, mix_panel).
struct MixArgs {
  FloatsIn x;
  FloatsOut y;
  /// Where each panel's list starts in `sources`, and where the last one ends.
  WordsIn starts;
  WordsIn sources;
  /// `mix_panel` for each of `sources`.
  FloatsIn weights;
  uint frames;
  uint inputs;
  uint outputs;
};
DSP_KERNEL(mix_channels, MixArgs, 128)

#ifdef DEVICE_CODE
// A thread makes 16 frames of two outputs that lie 8 apart, so that 8 neighbouring threads write neighbouring
// floats. The inputs pass through shared memory, transposed, a step of the list at a time.
#define RUN 16u
#define PITCH (mix_frames + 4u)
SHARED(float, samples, mix_step* PITCH);

MAIN(MixArgs) {
  uint panels = (a.outputs + mix_panel - 1u) / mix_panel;
  uint panel = GROUP_ID % panels, first_frame = GROUP_ID / panels * mix_frames;
  if (first_frame >= a.frames) return;
  uint across = LOCAL_ID % mix_step, down = LOCAL_ID / mix_step;

  float left[RUN], right[RUN];
  UNROLL for (uint n = 0u; n < RUN; ++n) left[n] = right[n] = 0.0f;
  uint end = get(a.starts, panel + 1u);
  for (uint entry = get(a.starts, panel); entry < end; entry += mix_step) {
    uint source = get(a.sources, entry + across);
    float loaded[RUN];
    UNROLL for (uint n = 0u; n < RUN; ++n) {
      loaded[n] = get(a.x, min(first_frame + n * RUN + down, a.frames - 1u) * a.inputs + source);
    }
    barrier();
    UNROLL for (uint n = 0u; n < RUN; ++n) {
      SHARED_PUT(samples, across * PITCH + n * RUN + down, loaded[n]);
    }
    barrier();
    UNROLL for (uint k = 0u; k < mix_step; ++k) {
      float left_weight = get(a.weights, (entry + k) * mix_panel + across);
      float right_weight = get(a.weights, (entry + k) * mix_panel + across + mix_step);
      UNROLL for (uint n = 0u; n < RUN; ++n) {
        // A thread's frames are four groups of four, so that threads read different banks.
        float value = SHARED_GET(samples, k * PITCH + n / 4u * 64u + down * 4u + n % 4u);
        left[n] += left_weight * value;
        right[n] += right_weight * value;
      }
    }
  }

  uint column = panel * mix_panel + across;
  UNROLL for (uint n = 0u; n < RUN; ++n) {
    uint frame = first_frame + n / 4u * 64u + down * 4u + n % 4u;
    if (frame < a.frames && column < a.outputs) put(a.y, frame * a.outputs + column, left[n]);
    if (frame < a.frames && column + mix_step < a.outputs)
      put(a.y, frame * a.outputs + column + mix_step, right[n]);
  }
}
#endif
#endif
