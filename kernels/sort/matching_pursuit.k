// One step of matching pursuit, which explains a signal as a sum of scaled spike templates, one template for
// each unit. It works on the cross-correlations of the signal with the templates.
//
// Time is cut into tiles as long as a template, and a cell is one unit in one tile. There are three tasks:
//
//   pursuit_begin      Each cell proposes a candidate: the frame at which its correlation is highest.
//   pursuit_accept     A candidate is accepted as a spike if no overlapping unit has one with a higher score
//                      less than a template's length away. So many spikes are accepted at once.
//   pursuit_subtract   Each cell subtracts the effect of the accepted spikes from its own correlations, and
//                      proposes a new candidate if they changed.
//
// The host alternates the last two. Since a cell updates only its own correlations, no two threads write the
// same value, and the order of the sums is fixed.
#ifndef DSP_KERNELS_MATCHING_PURSUIT_K
#define DSP_KERNELS_MATCHING_PURSUIT_K
#include "kernels/detect/event_list.h"

DSP_ARGUMENTS
DSP_CONSTANT uint pursuit_begin = 0u, pursuit_accept = 1u, pursuit_subtract = 2u;

/// Grid: per_sample(frames, units, tile).
struct MatchingPursuitArgs {
  /// Shape [frames][units]: the dot product of the residual signal with the unit's template, started at that
  /// frame.
  FloatsOut correlations;
  /// Two floats for each unit: its template's energy, and its threshold, the minimum correlation of a spike.
  FloatsIn limits;
  /// The fields of `Overlaps`, in core/design/learn/template_bank.h.
  WordsIn starts;
  WordsIn others;
  FloatsIn products;
  /// For each cell, its candidate's score, or 0 if it has none.
  FloatsOut scores;
  /// For each cell, its candidate's frame; then, for each cell again, the frame of its last accepted spike.
  WordsOut candidates;
  /// For each cell, the gain (correlation / energy) of the spike that it has just accepted, or 0.
  FloatsOut gains;
  /// An event list. A spike's key is its index in `correlations`, and its amplitude is its gain.
  WordsOut found;
  uint frames;
  uint units;
  uint tile;
  /// The strength of the prior that a spike's gain is 1. With 0 there is no prior.
  float prior;
  uint task;
};

DSP_FUNCTION void propose_candidate(MatchingPursuitArgs of, uint row, uint unit) {
  uint best = row * of.tile, end = best + of.tile < of.frames ? best + of.tile : of.frames;
  float correlation = get(of.correlations, best * of.units + unit);
  for (uint frame = best + 1u; frame < end; ++frame) {
    float value = get(of.correlations, frame * of.units + unit);
    best = value > correlation ? frame : best;
    correlation = value > correlation ? value : correlation;
  }
  // The score is the energy that the fit removes from the signal, minus a penalty for a gain far from 1.
  float energy = get(of.limits, 2u * unit), gain = correlation / energy;
  float score = energy * (gain * gain - of.prior / (1.0f + of.prior) * (gain - 1.0f) * (gain - 1.0f));
  put(of.scores, row * of.units + unit,
      correlation >= get(of.limits, 2u * unit + 1u) && score > 0.0f ? score : 0.0f);
  put(of.candidates, row * of.units + unit, best);
}

DSP_FUNCTION void accept_candidate(MatchingPursuitArgs of, uint row, uint unit) {
  uint cell = row * of.units + unit, frame = get(of.candidates, cell);
  float score = get(of.scores, cell), gain = 0.0f;
  bool is_best = score > 0.0f;
  for (uint entry = get(of.starts, unit), end = get(of.starts, unit + 1u); entry < end && is_best; ++entry) {
    for (uint near = row > 0u ? row - 1u : 0u; near <= row + 1u && near * of.tile < of.frames; ++near) {
      uint rival = near * of.units + get(of.others, entry);
      float rival_score = get(of.scores, rival);
      if ((rival_score > score || (rival_score == score && rival < cell)) &&
          get(of.candidates, rival) + of.tile - 1u - frame < 2u * of.tile - 1u)
        is_best = false;
    }
  }
  if (is_best) {
    gain = get(of.correlations, frame * of.units + unit) / get(of.limits, 2u * unit);
    add_event(of.found, frame * of.units + unit, gain, 0u);
    put(of.candidates, of.units * ((of.frames + of.tile - 1u) / of.tile) + cell, frame);
  }
  put(of.gains, cell, gain);
}

DSP_FUNCTION void subtract_accepted(MatchingPursuitArgs of, uint row, uint unit) {
  uint first = row * of.tile, end = first + of.tile < of.frames ? first + of.tile : of.frames;
  bool has_changed = false;
  for (uint entry = get(of.starts, unit), last = get(of.starts, unit + 1u); entry < last; ++entry) {
    for (uint near = row > 0u ? row - 1u : 0u; near <= row + 1u && near * of.tile < of.frames; ++near) {
      uint cell = near * of.units + get(of.others, entry);
      float gain = get(of.gains, cell);
      if (gain == 0.0f) continue;
      uint spike = get(of.candidates, of.units * ((of.frames + of.tile - 1u) / of.tile) + cell);
      uint stop = spike + of.tile < end ? spike + of.tile : end,
           middle = entry * (2u * of.tile - 1u) + of.tile - 1u;
      for (uint frame = spike + 1u > first + of.tile ? spike + 1u - of.tile : first; frame < stop; ++frame) {
        uint index = frame * of.units + unit;
        put(of.correlations, index,
            get(of.correlations, index) - gain * get(of.products, middle + frame - spike));
      }
      has_changed = true;
    }
  }
  if (has_changed) propose_candidate(of, row, unit);
}

DSP_FUNCTION void pursue(MatchingPursuitArgs of, uint row, uint unit) {
  if (of.task == pursuit_begin) propose_candidate(of, row, unit);
  if (of.task == pursuit_accept) accept_candidate(of, row, unit);
  if (of.task == pursuit_subtract) subtract_accepted(of, row, unit);
}
DSP_KERNEL(matching_pursuit, MatchingPursuitArgs, 128)

#ifdef DEVICE_CODE
MAIN(MatchingPursuitArgs) {
  if (GLOBAL_ID / a.units * a.tile < a.frames) pursue(a, GLOBAL_ID / a.units, GLOBAL_ID % a.units);
}
#endif
#endif
