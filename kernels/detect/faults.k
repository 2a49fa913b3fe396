// Lists where channels become flat, stop being flat, jump, or lie at a rail of their ADC, and where lost
// frames were filled with zeros.
//
// Time is cut into cells of 16 frames. A cell is flat if all its samples equal its first. Noise shows within
// a few samples, so a sound cell is judged from every fourth frame. Only one channel is read in every frame.
#ifndef DSP_KERNELS_FAULTS_K
#define DSP_KERNELS_FAULTS_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fault_cell = 16u, fault_step = 4u;
/// A record's amplitude is the number of tested samples at a rail, plus those of these that apply. A jump
/// lies in the cell before the record's. A flat stretch is clipped if a steady rise or fall ran into it, and
/// abrupt if the channel moved by several counts until just before.
DSP_CONSTANT uint fault_flat = 8u, fault_sound = 16u, fault_jump = 32u, fault_clipped = 64u,
                  fault_abrupt = 256u;
/// The amplitude of a record of its own, which concerns all channels.
DSP_CONSTANT uint fault_dropout = 128u;
/// The rows of `limits`: the most by which two samples that count as equal differ, which is below 0 for a
/// channel that is not watched; the two rails; how close to a rail counts as on it; and the value of 0
/// counts.
DSP_CONSTANT uint limit_equal = 0u, limit_low = 1u, limit_high = 2u, limit_near = 3u, limit_zero = 4u;
DSP_CONSTANT uint limit_rows = 5u;
/// A count, and the smallest jump, in multiples of `limit_equal`.
DSP_CONSTANT float fault_count = 100.0f, fault_least_jump = 250.0f;

/// Grid: per_sample(frames - first, channels, fault_cell).
struct FaultsArgs {
  FloatsIn x;
  FloatsIn limits;
  /// A record's key is `index_base` plus the index in `x` of its cell's first sample.
  WordsOut found;
  uint frames;
  uint channels;
  /// Where the first cell starts, at least two cells into `x`. The last may be incomplete, and can then only
  /// end a flat stretch.
  uint first;
  /// The segment's cells before the first, counted up to 2. The state of its first cell is always listed.
  uint earlier_cells;
  /// The channel in which dropouts are looked for first.
  uint leader;
  uint index_base;
};

DSP_FUNCTION float sample_at(FaultsArgs of, uint frame, uint channel) {
  return get(of.x, frame * of.channels + channel);
}
DSP_FUNCTION float limit_of(FaultsArgs of, uint row, uint channel) {
  return get(of.limits, row * of.channels + channel);
}
DSP_FUNCTION float smaller_of(float p, float q) { return p < q ? p : q; }
DSP_FUNCTION float larger_of(float p, float q) { return p < q ? q : p; }
DSP_FUNCTION float apart(float p, float q) { return larger_of(p - q, q - p); }

DSP_FUNCTION bool is_constant(FaultsArgs of, uint first, uint end, uint channel, float tolerance) {
  float value = sample_at(of, first, channel);
  for (uint frame = first + 1u; frame < end; ++frame) {
    if (apart(sample_at(of, frame, channel), value) > tolerance) return false;
  }
  return true;
}

DSP_FUNCTION bool is_monotonic(FaultsArgs of, uint first, uint channel) {
  bool rises = sample_at(of, first + 1u, channel) > sample_at(of, first, channel);
  for (uint frame = first + 1u; frame < first + fault_cell; ++frame) {
    float change = sample_at(of, frame, channel) - sample_at(of, frame - 1u, channel);
    if ((rises ? change : -change) <= 0.0f) return false;
  }
  return true;
}

/// Whether the 8 samples before the flat stretch that covers the cell at `first` have at least 4 values.
/// Noise of less than a count seldom has, nor has the crest of a slow wave.
DSP_FUNCTION bool stops_abruptly(FaultsArgs of, uint first, uint channel, float tolerance) {
  uint end = first, values = 0u;
  float level = sample_at(of, first, channel);
  while (end + fault_cell > first && apart(sample_at(of, end - 1u, channel), level) <= tolerance) --end;
  for (uint frame = end - 8u; frame < end; ++frame) {
    uint is_new = 1u;
    for (uint other = frame + 1u; other < end; ++other) {
      if (apart(sample_at(of, frame, channel), sample_at(of, other, channel)) <= tolerance) is_new = 0u;
    }
    values += is_new;
  }
  return values >= 4u;
}

/// Whether the level changes within three frames of the cell before `first`, and stays there. The samples on
/// the two sides must be further apart than the larger of their ranges plus 8 times the smaller. No spike
/// and no wave does that, and a small jump counts only where the noise collapses or returns with it.
DSP_FUNCTION bool has_jumped(FaultsArgs of, uint first, uint channel, float least) {
  uint start = first - 2u * fault_cell, place = 0u;
  float low = sample_at(of, start, channel), high = low, steepest = -1.0f;
  float later_low = sample_at(of, first, channel), later_high = later_low;
  if (apart(low, later_low) <= least) return false;
  for (uint frame = first - fault_cell - 1u; frame + 1u < first; ++frame) {
    float change = apart(sample_at(of, frame + 2u, channel), sample_at(of, frame - 1u, channel));
    place = change > steepest ? frame : place;
    steepest = larger_of(steepest, change);
  }
  for (uint frame = start; frame < place; ++frame) {
    low = smaller_of(low, sample_at(of, frame, channel));
    high = larger_of(high, sample_at(of, frame, channel));
  }
  for (uint frame = place + 2u; frame < first + fault_cell; ++frame) {
    later_low = smaller_of(later_low, sample_at(of, frame, channel));
    later_high = larger_of(later_high, sample_at(of, frame, channel));
  }
  float ranges = (high - low) + (later_high - later_low),
        quieter = smaller_of(high - low, later_high - later_low);
  return larger_of(later_low - high, low - later_high) > ranges + 7.0f * quieter + least;
}

DSP_FUNCTION uint cells_before(FaultsArgs of, uint first) {
  return of.earlier_cells + (first - of.first) / fault_cell;
}

DSP_FUNCTION void judge_cell(FaultsArgs of, uint first, uint channel) {
  float tolerance = limit_of(of, limit_equal, channel);
  bool is_whole = first + fault_cell <= of.frames, is_opening = cells_before(of, first) == 0u;
  if (tolerance < 0.0f || (is_opening && !is_whole)) return;
  bool is_flat = is_constant(of, first, is_whole ? first + fault_cell : of.frames, channel, tolerance);
  bool was_flat = is_opening ? !is_flat : is_constant(of, first - fault_cell, first, channel, tolerance);
  if (is_flat && (was_flat || !is_whole)) return;

  uint code = is_flat ? fault_flat : was_flat ? fault_sound : 0u;
  if (is_whole && cells_before(of, first) >= 2u) {
    if (has_jumped(of, first, channel, fault_least_jump * tolerance)) code += fault_jump;
    if (is_flat && is_monotonic(of, first - 2u * fault_cell, channel)) code += fault_clipped;
    if (is_flat && stops_abruptly(of, first, channel, tolerance)) code += fault_abrupt;
  }
  for (uint frame = first; is_whole && frame < first + fault_cell; frame += fault_step) {
    float value = sample_at(of, frame, channel);
    float to_rail = smaller_of(apart(value, limit_of(of, limit_low, channel)),
                               apart(value, limit_of(of, limit_high, channel)));
    if (to_rail <= limit_of(of, limit_near, channel)) ++code;
  }
  if (code != 0u) add_event(of.found, of.index_base + first * of.channels + channel, float(code), 0u);
}

DSP_CONSTANT uint dropout_frames = 8u;
DSP_CONSTANT float dropout_odds = 1e9f;

DSP_FUNCTION bool is_zero_frame(FaultsArgs of, uint frame) {
  for (uint channel = of.leader; channel < of.channels; ++channel) {
    float tolerance = limit_of(of, limit_equal, channel);
    if (tolerance >= 0.0f &&
        apart(sample_at(of, frame, channel), limit_of(of, limit_zero, channel)) > tolerance)
      return false;
  }
  return true;
}

/// The odds against a frame of zeros by chance. A channel that was d counts from zero lands on it at most
/// once in d times. Where the size of a count is unknown, the channel's own movement stands in.
DSP_FUNCTION float odds_against_zeros(FaultsArgs of, uint frame) {
  float odds = 1.0f;
  for (uint channel = of.leader; channel < of.channels && odds < dropout_odds; ++channel) {
    float count = fault_count * limit_of(of, limit_equal, channel), zero = limit_of(of, limit_zero, channel);
    float last = sample_at(of, frame - 1u, channel), earlier = sample_at(of, frame - fault_cell, channel);
    float away = smaller_of(apart(last, zero), apart(earlier, zero));
    if (count == 0.0f) count = apart(last, earlier);
    if (count > 0.0f && away > count) odds *= smaller_of(away / count, dropout_odds);
  }
  return smaller_of(odds, dropout_odds);
}

/// Lists the cell if it has one of the first `dropout_frames` of a run of zeros that is beyond chance.
DSP_FUNCTION void find_dropout(FaultsArgs of, uint first) {
  if (first + fault_cell > of.frames) return;
  float zero = limit_of(of, limit_zero, of.leader), tolerance = limit_of(of, limit_equal, of.leader);
  uint zeros = 0u, start = first - dropout_frames, run_frames = 0u;
  UNROLL for (uint n = 0u; n < fault_cell; ++n) {
    zeros |= apart(sample_at(of, first + n, of.leader), zero) <= tolerance ? 1u << n : 0u;
  }
  if (zeros == 0u) return;
  // Only a run that reaches the cell's first frame can have begun before it.
  zeros = (zeros << dropout_frames) | ((zeros & 1u) != 0u ? (1u << dropout_frames) - 1u : 0u);
  float odds = 1.0f, total = 1.0f;
  for (uint n = 0u; n < dropout_frames + fault_cell; ++n) {
    run_frames = ((zeros >> n) & 1u) != 0u && is_zero_frame(of, start + n) ? run_frames + 1u : 0u;
    if (run_frames == 0u) continue;
    if (n == 0u || run_frames > dropout_frames) return;
    if (run_frames == 1u) odds = odds_against_zeros(of, start + n);
    total = smaller_of(run_frames == 1u ? odds : total * odds, dropout_odds);
    if (n < dropout_frames || total < dropout_odds) continue;
    add_event(of.found, of.index_base + first * of.channels + of.leader, float(fault_dropout), 0u);
    return;
  }
}
DSP_KERNEL(faults, FaultsArgs, 0)

#ifdef DEVICE_CODE
MAIN(FaultsArgs) {
  uint channel = GLOBAL_ID % a.channels, first = a.first + GLOBAL_ID / a.channels * fault_cell;
  if (first >= a.frames) return;
  // Load all that the first test needs at once, and leave the loops to the few cells that fail it.
  float values[12], low[3], high[3];
  UNROLL for (uint n = 0u; n < 12u; ++n) {
    values[n] = sample_at(a, min(first - 2u * fault_cell + n * fault_step, a.frames - 1u), channel);
  }
  UNROLL for (uint k = 0u; k < 3u; ++k) {
    low[k] = min(min(values[4u * k], values[4u * k + 1u]), min(values[4u * k + 2u], values[4u * k + 3u]));
    high[k] = max(max(values[4u * k], values[4u * k + 1u]), max(values[4u * k + 2u], values[4u * k + 3u]));
  }
  float tolerance = limit_of(a, limit_equal, channel), near = limit_of(a, limit_near, channel);
  float ranges = (high[0] - low[0]) + (high[2] - low[2]);
  if (cells_before(a, first) == 0u || min(high[2] - low[2], high[1] - low[1]) <= 2.0f * tolerance ||
      max(low[2] - high[0], low[0] - high[2]) > ranges + fault_least_jump * tolerance ||
      low[2] <= limit_of(a, limit_low, channel) + near || high[2] >= limit_of(a, limit_high, channel) - near)
    judge_cell(a, first, channel);
  if (channel == a.leader) find_dropout(a, first);
}
#endif
#endif
