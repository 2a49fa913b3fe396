// One level of a tree reduction over time, for the mean, standard deviation, RMS, minimum, maximum or range
// of each channel in each segment.
//
// An item is a partial result of two numbers; at the first level, each sample is an item. A level combines
// as many items into one as `reduce_plan` says. It views a segment as a matrix of `width` columns, a multiple
// of the number of channels, and reduces each column. That keeps reads contiguous for any number of channels.
#ifndef DSP_KERNELS_REDUCE_K
#define DSP_KERNELS_REDUCE_K
#include "kernels/reduce/segments.h"

DSP_ARGUMENTS
DSP_CONSTANT uint reduce_items = 16u;
/// The measures. The two numbers of an item are:
///   mean              the first sample, and the mean minus that sample, so that an offset costs no precision
///   std, rms          the mean and the variance
///   min, max, range   the minimum and the maximum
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
  /// The number of items in a segment, and in one row of its matrix, counting all channels.
  uint samples;
  uint width;
  /// The number of frames that an item covers. The first `heavier` items of a segment cover one more.
  float weight;
  uint heavier;
  uint measure;
  uint has_seconds;
  /// Whether this is the last level, which writes the measure itself to `first_results`.
  uint finishes;
};

#ifndef DEVICE_CODE
/// How many items a level leaves of the `count` that each channel has in a segment. It is a power of two.
inline std::size_t reduce_plan(const ReduceArgs& level, std::size_t count, const DeviceLimits& device) {
  const std::size_t fewest = std::bit_ceil((count + reduce_items - 1) / reduce_items);
  if (device.is_gpu || level.has_seconds != 0) return fewest;
  // A CPU folds many samples as they stream by. Longer sums would lose precision. A row of few channels is
  // made long enough to fill its vectors.
  constexpr std::size_t streamed_items = 256;
  const uint filling = level.channels < 4 * widest_vector
                           ? widest_vector >> std::countr_zero(level.channels | widest_vector)
                           : 1;
  return std::max(std::bit_ceil((count + streamed_items - 1) / streamed_items),
                  std::min<std::size_t>(filling, fewest));
}
#endif
DSP_KERNEL(reduce, ReduceArgs, 0)

/// Combines the arrays `firsts`, `seconds` and `weights` into one item, and declares it as `first` and
/// `second`. `T` is float or a CPU vector, and `of` converts a float to `T`. An unused item must have weight
/// 0 and the values of item 0. The caller defines EACH_ITEM as the head of a loop over `i`.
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
