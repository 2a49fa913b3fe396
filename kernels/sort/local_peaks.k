// Lists the samples whose magnitude passes a threshold, and is the largest among nearby frames and columns.
#ifndef DSP_KERNELS_LOCAL_PEAKS_K
#define DSP_KERNELS_LOCAL_PEAKS_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, columns).
struct LocalPeaksArgs {
  FloatsIn x;
  /// For each column, the first column that is near it and one past the last.
  WordsIn near;
  /// An event list. The key is the index in `x`. One more word holds the bits of the peak's offset from that
  /// frame, by a parabola.
  WordsOut found;
  uint frames;
  uint columns;
  /// The frames to either side that are near. At least 1.
  uint radius;
  float threshold;
};

DSP_FUNCTION void test_local_peak(LocalPeaksArgs of, uint frame, uint column) {
  if (frame < of.radius || frame + of.radius >= of.frames) return;
  uint index = frame * of.columns + column;
  float value = get(of.x, index), before = get(of.x, index - of.columns),
        after = get(of.x, index + of.columns);
  if (before * before >= value * value || after * after > value * value) return;
  uint first = get(of.near, 2u * column), end = get(of.near, 2u * column + 1u);
  for (uint step = 0u; step <= 2u * of.radius; ++step) {
    uint row = (step % 2u == 0u ? frame + step / 2u : frame - (step + 1u) / 2u) * of.columns;
    for (uint other = row + first; other < row + end; ++other) {
      float rival = get(of.x, other);
      if (rival * rival > value * value || (rival * rival == value * value && other < index)) return;
    }
  }
  put(of.found, add_event(of.found, index, value, 1u),
      bits_of(0.5f * (after - before) / (2.0f * value - before - after)));
}
DSP_KERNEL(local_peaks, LocalPeaksArgs, 0)

#ifdef DEVICE_CODE
MAIN(LocalPeaksArgs) {
  if (GLOBAL_ID / a.columns < a.frames && abs(get(a.x, GLOBAL_ID)) > a.threshold)
    test_local_peak(a, GLOBAL_ID / a.columns, GLOBAL_ID % a.columns);
}
#endif
#endif
