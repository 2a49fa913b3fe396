// One step of peeling, a local search for the spikes that best explain a signal. It works on scores: a unit's
// score at a frame is the dot product of its template with the residual, weighted by the inverse of the
// noise's covariance.
//
// With score b and template energy n, a spike of scale s gains 2 s b - s^2 n - prior * (s - 1)^2 - cost. Time
// is cut into rows of `peel_row` frames. A cell is one unit in one row, and holds at most one spike. A round
// has three tasks:
//
//   peel_propose   An empty cell offers its best spike, if that gains. A cell with a spike puts it back, and
//                  offers to move or rescale it, or to remove it if a similar unit, or nothing, fits better.
//   peel_choose    An offer is taken unless a better one would change its score.
//   peel_apply     Each cell updates its own scores for the changes, in a fixed order.
//
// `peel_list` then lists the spikes. Each task does work only near the last changes.
#ifndef DSP_KERNELS_PEEL_K
#define DSP_KERNELS_PEEL_K
#include "kernels/detect/event_list.h"
#include "kernels/sort/basis.h"

DSP_ARGUMENTS
DSP_CONSTANT uint peel_start = 0u, peel_propose = 1u, peel_choose = 2u, peel_apply = 3u, peel_list = 4u;
DSP_CONSTANT uint peel_row = 16u;
/// No spike is sought in this many rows at either end.
DSP_CONSTANT uint peel_edge_rows = 3u;
/// A table of products begins and ends with this many lags of 0.
DSP_CONSTANT uint peel_padding = 20u;
/// A scale has a prior standard deviation of 0.15, and these limits.
DSP_CONSTANT float scale_prior = 44.0f, min_spike_scale = 0.45f, max_spike_scale = 1.6f;

/// The words of a unit in `units`: its targets, as their first panel, the number of panels and the first's
/// job in `products`; then its rivals, each as `unit | (lag + max_rival_lag) << 16`, or as the unit itself.
DSP_CONSTANT uint peel_unit_words = 10u, peel_rivals = 7u, max_rival_lag = 16u;
/// The planes of `limits`.
DSP_CONSTANT uint limit_energy = 0u, limit_cost = 1u, limit_score = 2u, limit_delay = 3u, limit_planes = 4u;
/// The planes of `masks`. The first three have a bit for each cell. The last is two planes, used in turn,
/// which count the changes nearby.
DSP_CONSTANT uint mask_occupied = 0u, mask_offering = 1u, mask_changed = 2u, mask_due = 3u, mask_planes = 5u;
/// The floats of a cell. A scale of 0 means no spike, and a negative one an offer to remove.
DSP_CONSTANT uint cell_time = 0u, cell_scale = 1u, cell_margin = 2u, cell_priority = 3u, cell_new_time = 4u,
                  cell_new_scale = 5u, cell_old_time = 6u, cell_old_scale = 7u, cell_floats = 8u;

/// Grid: per_sample(rows * peel_row, panels * unit_panel, peel_row).
struct PeelArgs {
  /// Shape [frames][units].
  FloatsOut scores;
  /// The result of template_products.k.
  FloatsIn products;
  /// Shape [limit_planes][units]: the template's energy, the cost of a spike, the lowest score that may gain,
  /// and the frames by which a spike's score peaks late. It may do so because not all shapes are scored.
  FloatsIn limits;
  WordsIn units;
  /// For each panel, the first and one past the last panel that has a source of it.
  WordsIn sources;
  FloatsOut cells;
  /// Shape [mask_planes][rows][panels], at first all 0.
  WordsOut masks;
  /// An event list. The key is the index in `scores`, and the amplitude is the scale. Two more words hold the
  /// phase, and the margin by which the spike beats every other explanation.
  WordsOut found;
  uint rows;
  uint panels;
  uint lags;
  /// The index of lag 0 in a table of products.
  uint zero_lag;
  /// The frames within which a unit cannot fire again. At most `peel_row`.
  float dead_time;
  uint round;
  /// 0 in the last rounds, since a removed spike needs further rounds to be replaced.
  uint may_remove;
  uint task;
};

struct SpikeFit {
  float time;
  float scale;
  float gain;
};

#ifndef DEVICE_CODE
inline uint lowest_bit(uint bits) { return std::countr_zero(bits); }
#endif

DSP_FUNCTION uint mask_index(PeelArgs of, uint plane, uint row, uint panel) {
  return (plane * of.rows + row) * of.panels + panel;
}
DSP_FUNCTION bool has_mark(PeelArgs of, uint plane, uint row, uint unit) {
  return (get(of.masks, mask_index(of, plane, row, unit / unit_panel)) >> (unit % unit_panel) & 1u) != 0u;
}
/// The cell must not have that state yet.
DSP_FUNCTION void set_mark(PeelArgs of, uint plane, uint row, uint unit, bool is_set) {
  uint bit = 1u << (unit % unit_panel);
  atomic_add(of.masks, mask_index(of, plane, row, unit / unit_panel), is_set ? bit : 0u - bit);
}
DSP_FUNCTION uint cell_index(PeelArgs of, uint row, uint unit) {
  return (row * of.panels * unit_panel + unit) * cell_floats;
}
DSP_FUNCTION float limit_of(PeelArgs of, uint plane, uint unit) {
  return get(of.limits, plane * of.panels * unit_panel + unit);
}
DSP_FUNCTION float score_of(PeelArgs of, uint frame, uint unit) {
  return get(of.scores, frame * of.panels * unit_panel + unit);
}
DSP_FUNCTION bool reaches(PeelArgs of, uint source, uint target) {
  return target / unit_panel - get(of.units, source * peel_unit_words) <
         get(of.units, source * peel_unit_words + 1u);
}
DSP_FUNCTION uint table_of(PeelArgs of, uint source, uint target) {
  uint job = get(of.units, source * peel_unit_words + 2u) + target / unit_panel -
             get(of.units, source * peel_unit_words);
  return job * of.lags * unit_panel + target % unit_panel;
}
/// A spike changes the scores of the rows from `rows_before` before its own to `rows_after` after it.
DSP_FUNCTION uint rows_before(PeelArgs of) { return (of.zero_lag - peel_padding) / peel_row + 1u; }
DSP_FUNCTION uint rows_after(PeelArgs of) { return (of.lags - of.zero_lag - peel_padding) / peel_row + 1u; }

/// The weight of frame `tap - 1` in a cubic interpolation at `part`, which lies between the frames 0 and 1.
DSP_FUNCTION float cubic_weight(float part, uint tap) {
  float outer = part * (part - 1.0f) * (1.0f / 6.0f), inner = (part + 1.0f) * (part - 2.0f) * 0.5f;
  return tap == 0u   ? outer * (2.0f - part)
         : tap == 1u ? inner * (part - 1.0f)
         : tap == 2u ? -inner * part
                     : outer * (part + 1.0f);
}

/// The time of a spike whose score peaks around the middle one of three frames, relative to that frame.
DSP_FUNCTION float spike_offset(PeelArgs of, uint unit, float before, float middle, float after) {
  float bend = 2.0f * middle - before - after, offset = bend > 0.0f ? 0.5f * (after - before) / bend : 0.0f;
  // Scores that have overflowed give NaN, which must not become an index.
  offset = (offset > -0.5f ? (offset < 0.5f ? offset : 0.5f) : -0.5f) - limit_of(of, limit_delay, unit);
  offset = offset < 0.875f ? offset : 0.875f;
  return floor(offset * float(spike_phases) + 0.5f) / float(spike_phases);
}

DSP_FUNCTION float gain_at(PeelArgs of, uint unit, float score, float scale) {
  float energy = limit_of(of, limit_energy, unit);
  if (score < min_spike_scale * energy) return -1.0f;
  return scale * (2.0f * score - scale * energy) - scale_prior * (scale - 1.0f) * (scale - 1.0f) -
         limit_of(of, limit_cost, unit);
}

DSP_FUNCTION SpikeFit fit_at(PeelArgs of, uint unit, float time, float score) {
  SpikeFit fit;
  fit.time = time;
  fit.scale = (score + scale_prior) / (limit_of(of, limit_energy, unit) + scale_prior);
  fit.scale = fit.scale < max_spike_scale ? fit.scale : max_spike_scale;
  fit.gain = gain_at(of, unit, score, fit.scale);
  return fit;
}

DSP_FUNCTION SpikeFit no_fit() {
  SpikeFit fit;
  fit.time = 0.0f;
  fit.scale = 0.0f;
  fit.gain = 0.0f;
  return fit;
}

/// The best new spike of an empty cell.
DSP_FUNCTION SpikeFit search_cell(PeelArgs of, uint row, uint unit) {
  uint best = row * peel_row;
  float top = score_of(of, best, unit);
  UNROLL for (uint n = 1u; n < peel_row; ++n) {
    float score = score_of(of, row * peel_row + n, unit);
    best = score > top ? row * peel_row + n : best;
    top = score > top ? score : top;
  }
  if (top < limit_of(of, limit_score, unit)) return no_fit();
  float before = score_of(of, best - 1u, unit), after = score_of(of, best + 1u, unit);
  if (before >= top || after > top) return no_fit();
  float time = float(best) + spike_offset(of, unit, before, top, after), score = 0.0f;
  for (uint near = row - 1u; near <= row + 1u; near += 2u) {
    if (!has_mark(of, mask_occupied, near, unit)) continue;
    float apart = get(of.cells, cell_index(of, near, unit) + cell_time) - time;
    if (apart * apart < of.dead_time * of.dead_time) return no_fit();
  }
  UNROLL for (uint tap = 0u; tap < 4u; ++tap) {
    score += cubic_weight(time - floor(time), tap) * score_of(of, uint(time) + tap - 1u, unit);
  }
  return fit_at(of, unit, time, score);
}

/// The best fit of `target` within three frames of `lag` after a spike of `source`, were that spike put back.
/// With `keeps`, the fit of the spike as it is.
DSP_FUNCTION SpikeFit refit(PeelArgs of, uint source, float time, float scale, uint target, uint lag,
                            bool keeps) {
  uint frame = uint(time), first = frame + lag - max_rival_lag - 5u;
  uint table = table_of(of, source, target) + (first + of.zero_lag - frame - 2u) * unit_panel;
  float products[14], scores[11], weights[4];
  UNROLL for (uint tap = 0u; tap < 4u; ++tap) weights[tap] = scale * cubic_weight(time - floor(time), tap);
  UNROLL for (uint n = 0u; n < 14u; ++n) products[n] = get(of.products, table + n * unit_panel);
  UNROLL for (uint n = 0u; n < 11u; ++n) {
    scores[n] = score_of(of, first + n, target) + weights[0] * products[n + 3u] +
                weights[1] * products[n + 2u] + weights[2] * products[n + 1u] + weights[3] * products[n];
  }
  uint best = 2u;
  UNROLL for (uint n = 3u; n < 9u; ++n) best = scores[n] > scores[best] ? n : best;
  float place =
      keeps ? time - float(first)
            : float(best) + spike_offset(of, target, scores[best - 1u], scores[best], scores[best + 1u]);
  float score = 0.0f;
  UNROLL for (uint tap = 0u; tap < 4u; ++tap) {
    score += cubic_weight(place - floor(place), tap) * scores[uint(place) + tap - 1u];
  }
  SpikeFit fit = fit_at(of, target, float(first) + place, score);
  if (keeps) fit.gain = gain_at(of, target, score, scale);
  return fit;
}

/// What to do with a cell's spike. The result's gain is that of the change.
DSP_FUNCTION SpikeFit review_cell(PeelArgs of, uint row, uint unit) {
  uint cell = cell_index(of, row, unit);
  float time = get(of.cells, cell + cell_time), scale = get(of.cells, cell + cell_scale), other = 0.0f;
  for (uint slot = 0u; slot < peel_rivals; ++slot) {
    uint entry = get(of.units, unit * peel_unit_words + 3u + slot), rival = entry & 0xffffu;
    if (rival == unit || !reaches(of, unit, rival)) continue;
    float gain = refit(of, unit, time, scale, rival, entry >> 16, false).gain;
    other = gain > other ? gain : other;
  }
  float present = refit(of, unit, time, scale, unit, max_rival_lag, true).gain;
  SpikeFit fit = refit(of, unit, time, scale, unit, max_rival_lag, false);
  put(of.cells, cell + cell_margin, (fit.gain > present ? fit.gain : present) - other);
  float place = fit.time - float(row * peel_row);
  // A spike that has left its cell is removed, and then found by the next cell.
  if (other > fit.gain || place < -2.0f || place > float(peel_row + 1u)) {
    fit.time = time;
    fit.scale = -scale;
    fit.gain = other > fit.gain ? other : fit.gain;
  }
  // Interpolation errs in proportion to the energy, so smaller improvements are no sure ones.
  fit.gain -= present + (fit.gain > 0.0f ? 0.5f + 0.0005f * limit_of(of, limit_energy, unit) : 0.0f);
  return fit;
}

DSP_FUNCTION void propose_in_cell(PeelArgs of, uint row, uint unit) {
  if (has_mark(of, mask_changed, row, unit)) set_mark(of, mask_changed, row, unit, false);
  SpikeFit fit =
      has_mark(of, mask_occupied, row, unit) ? review_cell(of, row, unit) : search_cell(of, row, unit);
  bool offers = fit.gain > 0.0f;
  if (offers != has_mark(of, mask_offering, row, unit)) set_mark(of, mask_offering, row, unit, offers);
  if (!offers) return;
  uint cell = cell_index(of, row, unit);
  put(of.cells, cell + cell_priority, fit.gain);
  put(of.cells, cell + cell_new_time, fit.time);
  put(of.cells, cell + cell_new_scale, fit.scale);
}

/// Whether a better offer in the row `near` would change this cell's score by more than the noise does.
DSP_FUNCTION bool is_outbid(PeelArgs of, uint row, uint unit, uint near) {
  uint cell = cell_index(of, row, unit), frame = uint(get(of.cells, cell + cell_new_time));
  float priority = get(of.cells, cell + cell_priority);
  float tolerance = limit_of(of, limit_energy, unit) * (1.0f + 0.01f * priority);
  uint end = get(of.sources, unit / unit_panel * 2u + 1u);
  for (uint panel = get(of.sources, unit / unit_panel * 2u); panel < end; ++panel) {
    for (uint bits = get(of.masks, mask_index(of, mask_offering, near, panel)); bits != 0u;
         bits &= bits - 1u) {
      uint source = panel * unit_panel + lowest_bit(bits), other = cell_index(of, near, source);
      float bid = get(of.cells, other + cell_priority);
      if (bid < priority || (bid == priority && other >= cell)) continue;
      float scale = get(of.cells, other + cell_new_scale);
      uint lag = frame + of.zero_lag - uint(get(of.cells, other + cell_new_time));
      if (lag - 2u >= of.lags - 4u || (scale < 0.0f && of.may_remove == 0u) || !reaches(of, source, unit))
        continue;
      // The frames around it too, since a product that crosses 0 here would still move the peak.
      uint table = table_of(of, source, unit) + (lag - 2u) * unit_panel;
      float largest = 0.0f;
      UNROLL for (uint n = 0u; n < 5u; ++n) {
        float product = get(of.products, table + n * unit_panel);
        largest = product * product > largest ? product * product : largest;
      }
      if (2.0f * scale * scale * largest > tolerance) return true;
    }
  }
  return false;
}

DSP_FUNCTION void choose_in_cell(PeelArgs of, uint row, uint unit) {
  uint cell = cell_index(of, row, unit);
  float scale = get(of.cells, cell + cell_new_scale);
  if (scale < 0.0f && of.may_remove == 0u) return;
  // The nearest rows first, since most offers lose there.
  for (uint step = 0u; step <= 2u * rows_after(of); ++step) {
    uint near = step % 2u == 0u ? row + step / 2u : row - (step + 1u) / 2u;
    if (near < of.rows && is_outbid(of, row, unit, near)) return;
  }
  bool was_occupied = has_mark(of, mask_occupied, row, unit);
  put(of.cells, cell + cell_old_time, was_occupied ? get(of.cells, cell + cell_time) : 0.0f);
  put(of.cells, cell + cell_old_scale, was_occupied ? get(of.cells, cell + cell_scale) : 0.0f);
  put(of.cells, cell + cell_time, get(of.cells, cell + cell_new_time));
  put(of.cells, cell + cell_scale, scale > 0.0f ? scale : 0.0f);
  if (was_occupied != (scale > 0.0f)) set_mark(of, mask_occupied, row, unit, !was_occupied);
  set_mark(of, mask_changed, row, unit, true);
  uint first = get(of.units, unit * peel_unit_words),
       end = first + get(of.units, unit * peel_unit_words + 1u);
  for (uint near = row > rows_before(of) ? row - rows_before(of) : 0u;
       near <= row + rows_after(of) && near < of.rows; ++near) {
    for (uint panel = first; panel < end; ++panel)
      atomic_add(of.masks, mask_index(of, mask_due + of.round % 2u, near, panel), 1u);
  }
}

/// The index in `products` of the first of the `peel_row + 3` lags with which a spike meets a row, or ~0 if
/// it does not meet that row.
DSP_FUNCTION uint first_product(PeelArgs of, uint source, float time, uint row, uint target) {
  uint lag = row * peel_row + of.zero_lag - uint(time) - 2u;
  return lag <= of.lags - peel_row - 3u ? table_of(of, source, target) + lag * unit_panel : ~0u;
}

DSP_FUNCTION void list_cell(PeelArgs of, uint row, uint unit) {
  uint cell = cell_index(of, row, unit);
  float time = get(of.cells, cell + cell_time);
  uint more =
      add_event(of.found, uint(time) * of.panels * unit_panel + unit, get(of.cells, cell + cell_scale), 2u);
  put(of.found, more, uint((time - floor(time)) * float(spike_phases)));
  put(of.found, more + 1u, bits_of(get(of.cells, cell + cell_margin)));
}

DSP_FUNCTION bool is_due(PeelArgs of, uint row, uint panel) {
  return of.task == peel_start || get(of.masks, mask_index(of, mask_due + of.round % 2u, row, panel)) != 0u;
}
DSP_FUNCTION bool is_inner(PeelArgs of, uint row) {
  return row >= peel_edge_rows && row + peel_edge_rows < of.rows;
}
DSP_KERNEL(peel, PeelArgs, 256)

#ifdef DEVICE_CODE
FUNCTION void apply_in_cell(PeelArgs of, uint row, uint unit) {
  float changes[peel_row];
  UNROLL for (uint n = 0u; n < peel_row; ++n) changes[n] = 0.0f;
  uint first = get(of.sources, unit / unit_panel * 2u), end = get(of.sources, unit / unit_panel * 2u + 1u);
  for (uint near = row > rows_after(of) ? row - rows_after(of) : 0u;
       near <= row + rows_before(of) && near < of.rows; ++near) {
    for (uint panel = first; panel < end; ++panel) {
      for (uint bits = get(of.masks, mask_index(of, mask_changed, near, panel)); bits != 0u;
           bits &= bits - 1u) {
        uint source = panel * unit_panel + lowest_bit(bits), cell = cell_index(of, near, source);
        if (!reaches(of, source, unit)) continue;
        for (uint side = 0u; side < 2u; ++side) {
          float time = get(of.cells, cell + (side == 0u ? cell_old_time : cell_time));
          float scale = side == 0u ? get(of.cells, cell + cell_old_scale) : -get(of.cells, cell + cell_scale);
          uint table = first_product(of, source, time, row, unit);
          if (scale == 0.0f || table == ~0u) continue;
          float products[peel_row + 3u];
          UNROLL for (uint n = 0u; n < peel_row + 3u; ++n) products[n] =
              get(of.products, table + n * unit_panel);
          UNROLL for (uint tap = 0u; tap < 4u; ++tap) {
            float weight = scale * cubic_weight(time - floor(time), tap);
            UNROLL for (uint n = 0u; n < peel_row; ++n) changes[n] += weight * products[n + 3u - tap];
          }
        }
      }
    }
  }
  UNROLL for (uint n = 0u; n < peel_row; ++n) changes[n] += score_of(of, row * peel_row + n, unit);
  UNROLL for (uint n = 0u; n < peel_row; ++n) {
    put(of.scores, (row * peel_row + n) * of.panels * unit_panel + unit, changes[n]);
  }
}

// Each task is a variant, so that the cheap ones need few registers.
MAIN(PeelArgs) {
  uint row = GLOBAL_ID / (a.panels * unit_panel), unit = GLOBAL_ID % (a.panels * unit_panel);
  if (row >= a.rows) return;
#if VARIANT == 1
  if (is_inner(a, row) && is_due(a, row, unit / unit_panel)) propose_in_cell(a, row, unit);
#elif VARIANT == 2
  if (has_mark(a, mask_offering, row, unit)) choose_in_cell(a, row, unit);
#elif VARIANT == 3
  if (unit % unit_panel == 0u)
    put(a.masks, mask_index(a, mask_due + (a.round + 1u) % 2u, row, unit / unit_panel), 0u);
  if (is_due(a, row, unit / unit_panel)) apply_in_cell(a, row, unit);
#else
  if (has_mark(a, mask_occupied, row, unit)) list_cell(a, row, unit);
#endif
}
#endif
#endif
