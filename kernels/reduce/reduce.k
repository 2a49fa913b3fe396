// One level of a reduction over time: up to `reduce_items` summaries of a segment become one.
//
// A segment is taken as a matrix of `width` columns, a multiple of the channels, and each column is
// summarised. So any number of channels is read in order. A summary is two numbers, and a sample is a summary
// of itself.
#ifndef DSP_KERNELS_REDUCE_K
#define DSP_KERNELS_REDUCE_K
#include "kernels/reduce/segments.h"

DSP_ARGUMENTS
DSP_CONSTANT uint reduce_items = 16u;
/// For a mean the two numbers are the first sample and what the mean has above it, which loses nothing to an
/// offset. For the next two they are the mean and the variance, and for the rest the least and the most.
DSP_CONSTANT uint reduce_mean = 0u, reduce_std = 1u, reduce_rms = 2u;
DSP_CONSTANT uint reduce_min = 3u, reduce_max = 4u, reduce_range = 5u;

/// Grid: per_sample(count, width).
struct ReduceArgs {
  FloatsIn firsts;
  /// Read only if `has_seconds`.
  FloatsIn seconds;
  FloatsOut first_results;
  /// Written unless `finishes`.
  FloatsOut second_results;
  Segments segments;
  uint count;
  uint channels;
  /// Of a segment, and of a row of it.
  uint samples;
  uint width;
  /// How many frames an item stands for. The first `heavier` of a segment stand for one more.
  float weight;
  uint heavier;
  uint measure;
  uint has_seconds;
  /// Whether to put out the measure itself.
  uint finishes;
};
DSP_KERNEL(reduce, ReduceArgs, 0)

/// Sets `first` and `second`, each a `T`, from the arrays `firsts`, `seconds` and `weights`. An item of
/// weight 0 repeats the first. EACH_ITEM is the head of a loop over `i`.
#define COMBINE_ITEMS(T, of, min_of, max_of, root_of)                                                 \
  T first = firsts[0], second = seconds[0], total = of(0.0f), sum = of(0.0f);                         \
  if (a.measure >= reduce_min) {                                                                      \
    EACH_ITEM {                                                                                       \
      first = min_of(first, firsts[i]);                                                               \
      second = max_of(second, seconds[i]);                                                            \
    }                                                                                                 \
    if (a.finishes != 0u && a.measure != reduce_min)                                                  \
      first = a.measure == reduce_max ? second : second - first;                                      \
  } else if (a.measure == reduce_mean) {                                                              \
    EACH_ITEM {                                                                                       \
      total += weights[i];                                                                            \
      sum += weights[i] * ((firsts[i] - first) + seconds[i]);                                         \
    }                                                                                                 \
    second = sum / total;                                                                             \
    if (a.finishes != 0u) first += second;                                                            \
  } else {                                                                                            \
    EACH_ITEM {                                                                                       \
      total += weights[i];                                                                            \
      sum += weights[i] * (firsts[i] - first);                                                        \
    }                                                                                                 \
    first += sum / total;                                                                             \
    sum = of(0.0f);                                                                                   \
    EACH_ITEM sum += weights[i] * ((firsts[i] - first) * (firsts[i] - first) + seconds[i]);           \
    second = sum / total;                                                                             \
    if (a.finishes != 0u) first = root_of(a.measure == reduce_rms ? second + first * first : second); \
  }

#ifdef DEVICE_CODE
#define EACH_ITEM UNROLL for (uint i = 0u; i < reduce_items; ++i)

MAIN(ReduceArgs) {
  uint segment = GLOBAL_ID / a.width, column = GLOBAL_ID % a.width;
  if (segment >= a.count) return;
  uint start = first_frame_of(a.segments, segment) * a.channels;

  float firsts[reduce_items], seconds[reduce_items], weights[reduce_items];
  EACH_ITEM {
    uint place = column + i * a.width, index = start + (place < a.samples ? place : column);
    firsts[i] = get(a.firsts, index);
    seconds[i] = a.has_seconds != 0u ? get(a.seconds, index) : a.measure >= reduce_min ? firsts[i] : 0.0f;
    weights[i] = place >= a.samples ? 0.0f : place < a.heavier ? a.weight + 1.0f : a.weight;
  }
  COMBINE_ITEMS(float, float, min, max, sqrt)
  put(a.first_results, GLOBAL_ID, first);
  if (a.finishes == 0u) put(a.second_results, GLOBAL_ID, second);
}
#endif
#endif
