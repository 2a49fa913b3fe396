// Small jobs that test streams, launch geometry and slices.
#ifndef DSP_KERNELS_EXERCISE_K
#define DSP_KERNELS_EXERCISE_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// y[i] = x[i] + amount, after `delay` steps of idle arithmetic. Grid: per_sample(rows, columns).
DSP_CONSTANT uint exercise_add = 0u;
/// y[row] = the sum of the row. Grid: subgroup_per_row(rows, columns).
DSP_CONSTANT uint exercise_sum_rows = 1u;
/// Copies 4 words from x.sub(amount, columns), through `delay` and on in 8 words of shared memory, to
/// y.sub(rows, 4). Grid: per_element(1).
DSP_CONSTANT uint exercise_slices = 2u;

struct ExerciseArgs {
  WordsIn x;
  WordsOut y;
  uint job;
  uint rows;
  uint columns;
  uint amount;
  uint delay;
};
DSP_KERNEL(exercise, ExerciseArgs, 0)

#ifdef DEVICE_CODE
SHARED(uint, between, 8u);

/// Copies between any two of: a slice (get, put) and shared memory (SHARED_GET, SHARED_PUT).
/// A short, constant count unrolls.
#define COPY(write, to, to_first, read, from, from_first, count) \
  UNROLL for (uint copied = 0u; copied < (count); ++copied)      \
      write(to, (to_first) + copied, read(from, (from_first) + copied))

MAIN(ExerciseArgs) {
  if (a.job == exercise_add && GLOBAL_ID / a.columns < a.rows) {
    uint noise = GLOBAL_ID | 1u;
    for (uint step = 0u; step < a.delay; ++step) noise = noise * noise + 2u;
    // `noise` stays odd, which the compiler does not know.
    uint index = noise == 0u ? 0u : GLOBAL_ID;
    put(a.y, index, get(a.x, index) + a.amount);
  }
  uint row = GROUP_ID * (GROUP_SIZE / SUBGROUP) + SUBGROUP_IN_GROUP;
  if (a.job == exercise_sum_rows && row < a.rows) {
    uint sum = 0u;
    for (uint column = LANE; column < a.columns; column += SUBGROUP)
      sum += get(a.x, row * a.columns + column);
    sum = subgroup_sum(sum);
    if (LANE == 0u) put(a.y, row, sum);
  }
  if (a.job == exercise_slices && GLOBAL_ID == 0u) {
    COPY(SHARED_PUT, between, a.delay, get, sub(a.x, a.amount, a.columns), 0u, 4u);
    COPY(put, sub(a.y, a.rows, 4u), 0u, SHARED_GET, between, a.delay, 4u);
  }
}
#endif
#endif
