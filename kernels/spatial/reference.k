// Common median or average reference, as SpikeInterface's `common_reference`. In each frame, the exact median
// or the mean of each set's member channels is subtracted from that set's target channels.
//
// If VARIANT is above 0, one thread sorts a set of up to VARIANT members in its registers. In variant 0, one
// subgroup handles a set of any size with the search of select_rank.h.
#ifndef DSP_KERNELS_REFERENCE_K
#define DSP_KERNELS_REFERENCE_K
#include "kernels/reduce/select_rank.h"

DSP_ARGUMENTS
/// Grid: per_frame(frames), with `sets` columns of threads, or of subgroups for variant 0.
struct ReferenceArgs {
  FloatsIn x;
  FloatsOut y;
  /// Two indices into `lists` for each set: where its members start, and where its targets start. A last
  /// index gives the end of `lists`.
  WordsIn starts;
  /// Each channel is the target of one set. A set without members leaves its targets as they are.
  WordsIn lists;
  uint frames;
  uint channels;
  uint sets;
  /// One of the `statistic_` constants of select_rank.h.
  uint statistic;
};

#ifndef DEVICE_CODE
enum class ReferencePlan { by_sets, by_rows };

/// The kernel `row_median` is faster for a single set, unless a GPU's subgroup would be mostly idle on a
/// frame of few channels.
inline ReferencePlan reference_plan(std::size_t sets, std::size_t channels, const DeviceLimits& device) {
  const bool fills_subgroup = !device.is_gpu || channels > device.subgroup;
  return sets == 1 && fills_subgroup ? ReferencePlan::by_rows : ReferencePlan::by_sets;
}
#endif
DSP_KERNEL(reference, ReferenceArgs, 0)

#ifdef DEVICE_CODE
#define MEMBER(place) get(a.x, row + get(a.lists, first + (place)))

#if VARIANT == 0
// The first values of each lane stay in registers, and any more are read again for each guess.
#define KEPT 4u
#define VALUE_IN(place) ((place) < size ? MEMBER(place) : LEFT_OUT)
#define FOR_EACH_VALUE(statement)                                         \
  UNROLL for (uint k = 0u; k < KEPT; ++k) {                               \
    float value = kept[k];                                                \
    statement;                                                            \
  }                                                                       \
  for (uint base = KEPT * SUBGROUP; base < size; base += 8u * SUBGROUP) { \
    UNROLL for (uint k = 0u; k < 8u; ++k) {                               \
      float value = VALUE_IN(base + k * SUBGROUP + LANE);                 \
      statement;                                                          \
    }                                                                     \
  }
#define team_sum subgroup_sum
#define team_min subgroup_min
#define team_max subgroup_max
#else
#define SIZE uint(VARIANT)
#define DOUBLINGS (VARIANT == 4 ? 2u : VARIANT == 8 ? 3u : 5u)
#endif

MAIN(ReferenceArgs) {
#if VARIANT == 0
  uint cell = GROUP_ID * (GROUP_SIZE / SUBGROUP) + SUBGROUP_IN_GROUP, worker = LANE, workers = SUBGROUP;
#else
  uint cell = GLOBAL_ID, worker = 0u, workers = 1u;
#endif
  uint frame = cell / a.sets, set = cell % a.sets, row = frame * a.channels;
  if (frame >= a.frames) return;
  uint first = get(a.starts, 2u * set), size = get(a.starts, 2u * set + 1u) - first;

  float estimate = 0.0f;
  if (size != 0u) {
#if VARIANT == 0
    float kept[KEPT];
    UNROLL for (uint k = 0u; k < KEPT; ++k) kept[k] = VALUE_IN(k * SUBGROUP + LANE);
    Rank rank = median_rank(size, a.statistic);
    FIND_STATISTIC(a.statistic == statistic_mean, rank, size, estimate)
#else
    // Padding alternately with -infinity and +infinity keeps the median in the middle of the sorted array.
    float values[VARIANT], sum = 0.0f;
    UNROLL for (uint k = 0u; k < SIZE; ++k) {
      values[k] = float_of(k % 2u == 0u ? 0xff800000u : 0x7f800000u);
      if (k < size) {
        values[k] = MEMBER(k);
        sum += values[k];
      }
    }
    estimate = sum / float(size);
    if (a.statistic != statistic_mean) {
      // A bitonic sorting network, in which each merge starts by comparing mirrored positions.
      UNROLL for (uint merge = 0u; merge < DOUBLINGS; ++merge) {
        UNROLL for (uint step = 0u; step < DOUBLINGS; ++step) {
          UNROLL for (uint k = 0u; k < SIZE; ++k) {
            uint other = k ^ (step == 0u ? (2u << merge) - 1u : (1u << merge) >> step);
            if (other > k) {
              float smaller = min(values[k], values[other]);
              values[other] = max(values[k], values[other]);
              values[k] = smaller;
            }
          }
        }
      }
      float lower = values[SIZE / 2u - 1u], upper = size % 2u == 0u ? values[SIZE / 2u] : lower;
      estimate =
          value_at(median_rank(size, a.statistic), lower, a.statistic == statistic_lower ? lower : upper);
    }
#endif
  }

  uint end = get(a.starts, 2u * set + 2u);
  for (uint place = first + size + worker; place < end; place += workers) {
    uint index = row + get(a.lists, place);
    put(a.y, index, get(a.x, index) - estimate);
  }
}
#endif
#endif
