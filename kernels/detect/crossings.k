// Lists threshold crossings for a trigger with hysteresis (a Schmitt trigger): where a signal rises through
// `level`, where it falls below the lower level `release`, and its local maxima at or above `level`.
//
// No test depends on the trigger's state, so all samples are tested in parallel. The few records that result
// are all that the host needs to run the trigger.
#ifndef DSP_KERNELS_CROSSINGS_K
#define DSP_KERNELS_CROSSINGS_K
#include "kernels/detect/event_list.h"
#include "kernels/runtime/flat.h"

DSP_ARGUMENTS
/// A record's key is sample index * `crossing_kinds` + kind, where the kind is one of these four.
DSP_CONSTANT uint crossing_starts_high = 0u, crossing_rise = 1u, crossing_peak = 2u, crossing_fall = 3u;
DSP_CONSTANT uint crossing_kinds = 4u;

/// Grid: flat(count).
struct CrossingsArgs {
  /// One frame of history, then the `count` samples to test, and one more frame if `finds_peaks`.
  FloatsIn x;
  /// Per-channel constants: 1 for a channel that is tested, else 0.
  FloatsIn watched;
  WordsOut found;
  uint count;
  uint channels;
  /// The levels are compared with `direction * x`, which is called the height.
  float direction;
  float level;
  float release;
  /// The period of a signal that wraps, such as a phase; otherwise 0.
  float period;
  /// If not 0, each sample is read as an integer, and the signal is 1 where `sample & mask` is nonzero, else
  /// 0.
  uint mask;
  uint finds_peaks;
  uint finds_falls;
  /// The index in `x` of the segment's first frame: `channels` if that is the first frame to test, else
  /// `count + channels`, which no tested sample reaches.
  uint opening;
};

DSP_FUNCTION float watched_value(CrossingsArgs of, uint index) {
  float value = get(of.x, index);
  return of.mask == 0u                                                             ? value
         : value >= 1.0f && value < 4294967296.0f && (uint(value) & of.mask) != 0u ? 1.0f
                                                                                   : 0.0f;
}

/// With a period, the height is wrapped to within half a period of `level`. Without one nothing is rounded,
/// so comparisons with the levels are exact.
DSP_FUNCTION float height_of(CrossingsArgs of, float value) {
  float height = of.direction * value;
  return of.period > 0.0f ? height - of.period * floor((height - of.level) / of.period + 0.5f) : height;
}

DSP_FUNCTION void judge_crossing(CrossingsArgs of, uint index, float value, float earlier) {
  float now = height_of(of, value), before = height_of(of, earlier);
  bool is_high = now >= of.level, opens = index - of.opening < of.channels;
  // A phase that wraps backwards jumps up by nearly a period, which must not count as a rise.
  bool rises = is_high && before < of.level && (of.period <= 0.0f || now - before < 0.5f * of.period);
  bool falls = of.finds_falls != 0u && now < of.release && before >= of.release;
  bool is_peak = of.finds_peaks != 0u && is_high && now > before &&
                 now >= height_of(of, watched_value(of, index + of.channels));
  if (!(rises || falls || is_peak || (opens && is_high)) || get(of.watched, index % of.channels) == 0.0f)
    return;
  uint key = index * crossing_kinds;
  if (opens && is_high) add_event(of.found, key + crossing_starts_high, value, 0u);
  if (rises || falls) add_event(of.found, key + (rises ? crossing_rise : crossing_fall), value, 0u);
  if (is_peak) add_event(of.found, key + crossing_peak, value, 0u);
}
DSP_KERNEL(crossings, CrossingsArgs, flat_group)

#ifdef DEVICE_CODE
MAIN(CrossingsArgs) {
  float values[flat_run], earlier[flat_run];
  UNROLL for (uint n = 0u; n < flat_run; ++n) {
    uint index = min(FLAT_INDEX(n), a.count - 1u);
    earlier[n] = watched_value(a, index);
    values[n] = watched_value(a, index + a.channels);
  }
  UNROLL for (uint n = 0u; n < flat_run; ++n) {
    if (FLAT_INDEX(n) < a.count) judge_crossing(a, FLAT_INDEX(n) + a.channels, values[n], earlier[n]);
  }
}
#endif
#endif
