// The mean of |x| over a window that slides along each channel. One thread computes one sample.
#include "gst/dsp/unstable/kernel.h"

DSP_ARGUMENTS
struct EnvelopeArgs {
  /// It has `width - 1` frames more than `y`.
  FloatsIn x;
  FloatsOut y;
  /// The samples in `y`.
  uint count;
  uint channels;
  uint width;
};
DSP_KERNEL(envelope, EnvelopeArgs, 0)

#ifdef DEVICE_CODE
MAIN(EnvelopeArgs) {
  if (GLOBAL_ID >= a.count) return;
  float sum = 0.0f;
  for (uint frame = 0u; frame < a.width; ++frame) sum += abs(get(a.x, GLOBAL_ID + frame * a.channels));
  put(a.y, GLOBAL_ID, sum / float(a.width));
}
#endif
