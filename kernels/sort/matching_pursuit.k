// One step of matching pursuit on the products of a signal with templates.
//
// A cell is one unit in one tile, which has as many frames as a template. Each cell offers its best start. An
// offer is taken if no unit that overlaps it has a better one within a template's length, so many are taken
// at once. Each cell then gathers what the taken ones change in its products: no two threads write one
// number, and the order of the sums is fixed.
#ifndef DSP_KERNELS_MATCHING_PURSUIT_K
#define DSP_KERNELS_MATCHING_PURSUIT_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
DSP_CONSTANT uint pursuit_begin = 0u, pursuit_take = 1u, pursuit_subtract = 2u;

/// Grid: per_sample(frames, units, tile).
struct MatchingPursuitArgs {
  /// Frames by units.
  FloatsOut scores;
  /// Two for each unit: its energy, and the least score of a spike.
  FloatsIn limits;
  /// As in `Overlaps`.
  WordsIn starts;
  WordsIn others;
  FloatsIn products;
  /// For each cell: what its offer is worth, or 0; that offer's frame, and after all those the frame that was
  /// last taken; and its gain if it was just taken, or 0.
  FloatsOut worths;
  WordsOut offers;
  FloatsOut gains;
  /// A spike's key is its index in `scores`, and its amplitude is its gain.
  WordsOut found;
  uint frames;
  uint units;
  uint tile;
  /// How much a gain is expected to be 1: 0 not at all.
  float prior;
  uint task;
};

DSP_FUNCTION void make_offer(MatchingPursuitArgs of, uint row, uint unit) {
  uint best = row * of.tile, end = best + of.tile < of.frames ? best + of.tile : of.frames;
  float score = get(of.scores, best * of.units + unit);
  for (uint frame = best + 1u; frame < end; ++frame) {
    float value = get(of.scores, frame * of.units + unit);
    best = value > score ? frame : best;
    score = value > score ? value : score;
  }
  // The energy that the fit takes out, less what its gain's distance from 1 costs.
  float energy = get(of.limits, 2u * unit), gain = score / energy;
  float worth = energy * (gain * gain - of.prior / (1.0f + of.prior) * (gain - 1.0f) * (gain - 1.0f));
  put(of.worths, row * of.units + unit,
      score >= get(of.limits, 2u * unit + 1u) && worth > 0.0f ? worth : 0.0f);
  put(of.offers, row * of.units + unit, best);
}

DSP_FUNCTION void take_offer(MatchingPursuitArgs of, uint row, uint unit) {
  uint cell = row * of.units + unit, frame = get(of.offers, cell);
  float worth = get(of.worths, cell), gain = 0.0f;
  bool is_best = worth > 0.0f;
  for (uint entry = get(of.starts, unit), end = get(of.starts, unit + 1u); entry < end && is_best; ++entry) {
    for (uint near = row > 0u ? row - 1u : 0u; near <= row + 1u && near * of.tile < of.frames; ++near) {
      uint rival = near * of.units + get(of.others, entry);
      float other_worth = get(of.worths, rival);
      if ((other_worth > worth || (other_worth == worth && rival < cell)) &&
          get(of.offers, rival) + of.tile - 1u - frame < 2u * of.tile - 1u)
        is_best = false;
    }
  }
  if (is_best) {
    gain = get(of.scores, frame * of.units + unit) / get(of.limits, 2u * unit);
    add_event(of.found, frame * of.units + unit, gain, 0u);
    put(of.offers, of.units * ((of.frames + of.tile - 1u) / of.tile) + cell, frame);
  }
  put(of.gains, cell, gain);
}

DSP_FUNCTION void subtract_taken(MatchingPursuitArgs of, uint row, uint unit) {
  uint first = row * of.tile, end = first + of.tile < of.frames ? first + of.tile : of.frames;
  bool has_changed = false;
  for (uint entry = get(of.starts, unit), last = get(of.starts, unit + 1u); entry < last; ++entry) {
    for (uint near = row > 0u ? row - 1u : 0u; near <= row + 1u && near * of.tile < of.frames; ++near) {
      uint cell = near * of.units + get(of.others, entry);
      float gain = get(of.gains, cell);
      if (gain == 0.0f) continue;
      uint spike = get(of.offers, of.units * ((of.frames + of.tile - 1u) / of.tile) + cell);
      uint stop = spike + of.tile < end ? spike + of.tile : end,
           middle = entry * (2u * of.tile - 1u) + of.tile - 1u;
      for (uint frame = spike + 1u > first + of.tile ? spike + 1u - of.tile : first; frame < stop; ++frame) {
        uint index = frame * of.units + unit;
        put(of.scores, index, get(of.scores, index) - gain * get(of.products, middle + frame - spike));
      }
      has_changed = true;
    }
  }
  if (has_changed) make_offer(of, row, unit);
}

DSP_FUNCTION void pursue(MatchingPursuitArgs of, uint row, uint unit) {
  if (of.task == pursuit_begin) make_offer(of, row, unit);
  if (of.task == pursuit_take) take_offer(of, row, unit);
  if (of.task == pursuit_subtract) subtract_taken(of, row, unit);
}
DSP_KERNEL(matching_pursuit, MatchingPursuitArgs, 128)

#ifdef DEVICE_CODE
MAIN(MatchingPursuitArgs) {
  if (GLOBAL_ID / a.units * a.tile < a.frames) pursue(a, GLOBAL_ID / a.units, GLOBAL_ID % a.units);
}
#endif
#endif
