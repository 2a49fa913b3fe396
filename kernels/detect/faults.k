// Lists where channels become flat, stop being flat, or lie at a rail of their ADC.
//
// Time is cut into cells of 16 frames. A cell is flat if all its samples equal its first. Noise shows within
// a few samples, so a sound cell is judged from every fourth frame.
#ifndef DSP_KERNELS_FAULTS_K
#define DSP_KERNELS_FAULTS_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fault_cell = 16u, fault_step = 4u;
/// A record's amplitude is the number of tested samples at a rail, plus one of these if it applies.
DSP_CONSTANT uint fault_flat = 8u, fault_sound = 16u;

/// Grid: per_sample(frames - first, channels, fault_cell).
struct FaultsArgs {
  FloatsIn x;
  /// Four rows with a value for each channel: the most by which two samples that count as equal differ, which
  /// is below 0 for a channel that is not watched; the two rails; and how close to a rail counts as on it.
  FloatsIn limits;
  /// A record's key is `index_base` plus the index in `x` of its cell's first sample.
  WordsOut found;
  uint frames;
  uint channels;
  /// Where the first cell starts. The last may be incomplete, and can then only end a flat stretch.
  uint first;
  /// Whether the first cell is its segment's first. Its state is then listed in any case. Otherwise `x` has
  /// the cell before it.
  uint opens;
  uint index_base;
};

DSP_FUNCTION bool is_constant(FaultsArgs of, uint first, uint end, uint channel, float tolerance) {
  float value = get(of.x, first * of.channels + channel);
  for (uint frame = first + 1u; frame < end; ++frame) {
    float change = get(of.x, frame * of.channels + channel) - value;
    if (change > tolerance || -change > tolerance) return false;
  }
  return true;
}

DSP_FUNCTION void judge_cell(FaultsArgs of, uint first, uint channel) {
  float tolerance = get(of.limits, channel);
  bool is_whole = first + fault_cell <= of.frames, is_opening = of.opens != 0u && first == of.first;
  if (tolerance < 0.0f || (is_opening && !is_whole)) return;
  bool is_flat = is_constant(of, first, is_whole ? first + fault_cell : of.frames, channel, tolerance);
  bool was_flat = is_opening ? !is_flat : is_constant(of, first - fault_cell, first, channel, tolerance);
  if (is_flat && (was_flat || !is_whole)) return;

  uint code = is_flat ? fault_flat : was_flat ? fault_sound : 0u;
  float near = get(of.limits, 3u * of.channels + channel);
  for (uint frame = first; is_whole && frame < first + fault_cell; frame += fault_step) {
    float value = get(of.x, frame * of.channels + channel);
    float below = value - get(of.limits, of.channels + channel);
    float above = value - get(of.limits, 2u * of.channels + channel);
    if ((below <= near && -below <= near) || (above <= near && -above <= near)) ++code;
  }
  if (code != 0u) add_event(of.found, of.index_base + first * of.channels + channel, float(code), 0u);
}
DSP_KERNEL(faults, FaultsArgs, 0)

#ifdef DEVICE_CODE
MAIN(FaultsArgs) {
  uint channel = GLOBAL_ID % a.channels, first = a.first + GLOBAL_ID / a.channels * fault_cell;
  if (first >= a.frames) return;
  // Load all that the first test needs at once, and leave the loops to the few cells that fail it.
  uint earlier = a.opens != 0u && first == a.first ? first : first - fault_cell;
  float values[4], before[4];
  UNROLL for (uint n = 0u; n < 4u; ++n) {
    values[n] = get(a.x, min(first + n * fault_step, a.frames - 1u) * a.channels + channel);
    before[n] = get(a.x, min(earlier + n * fault_step, a.frames - 1u) * a.channels + channel);
  }
  float lowest = min(min(values[0], values[1]), min(values[2], values[3]));
  float highest = max(max(values[0], values[1]), max(values[2], values[3]));
  float range_before = max(max(before[0], before[1]), max(before[2], before[3])) -
                       min(min(before[0], before[1]), min(before[2], before[3]));
  float near = get(a.limits, 3u * a.channels + channel);
  if (earlier == first || min(highest - lowest, range_before) <= 2.0f * get(a.limits, channel) ||
      lowest <= get(a.limits, a.channels + channel) + near ||
      highest >= get(a.limits, 2u * a.channels + channel) - near)
    judge_cell(a, first, channel);
}
#endif
#endif
