// Computes a statistic of each row of a matrix: the mean, or an exact order statistic such as the median
// (numpy.median along axis 1). It outputs the statistic, or subtracts it from the row. select_rank.h
// describes the search.
//
// If VARIANT is above 0, one subgroup holds a row in registers, VARIANT values in each lane. In variant 0,
// one group handles a row of any length, and reads it again for each guess of the search.
#ifndef DSP_KERNELS_ROW_MEDIAN_K
#define DSP_KERNELS_ROW_MEDIAN_K
#include "kernels/reduce/select_rank.h"

DSP_ARGUMENTS
/// Flags for a column's role: it is included in the statistic; the statistic is subtracted from it.
DSP_CONSTANT uint role_counts = 1u, role_changes = 2u;

/// Grid: subgroup_per_row, or group_per_row for variant 0.
struct RowMedianArgs {
  FloatsIn x;
  /// Another matrix like `x` if `subtracts`, else one value a row.
  FloatsOut y;
  /// For each column, its `role_counts` and `role_changes` flags.
  WordsIn roles;
  /// The roles as bitmaps of shape [4][SUBGROUP], with a word for each lane and a bit for each of that lane's
  /// columns. Rows 0 and 1 flag the columns without `role_counts`; rows 2 and 3 flag those that lack either
  /// role.
  WordsIn lane_roles;
  uint rows;
  uint columns;
  /// The number of columns with `role_counts`, at least 1. If it equals `columns`, the roles are not read.
  uint counted;
  uint is_mean;
  Rank rank;
  uint subtracts;
};
DSP_KERNEL(row_median, RowMedianArgs, 0)

#ifdef DEVICE_CODE
#define HAS_ROLE(column, role) (a.counted == a.columns || (get(a.roles, column) & role) != 0u)
#define VALUE_IN(column) \
  ((column) < a.columns && HAS_ROLE(column, role_counts) ? get(a.x, start + (column)) : LEFT_OUT)
#define SUBTRACT_FROM(column) \
  put(a.y, start + (column), get(a.x, start + (column)) - (HAS_ROLE(column, role_changes) ? estimate : 0.0f))

#if VARIANT != 0
#define IS_INSIDE(k) (int((k) * SUBGROUP) < room)
#define FOR_EACH_VALUE(statement)                    \
  UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) { \
    float value = values[k];                         \
    statement;                                       \
  }
#define team_sum subgroup_sum
#define team_min subgroup_min
#define team_max subgroup_max
#else
#define FOR_EACH_VALUE(statement)                                       \
  for (uint base = member; base < a.columns; base += 8u * GROUP_SIZE) { \
    UNROLL for (uint k = 0u; k < 8u; ++k) {                             \
      float value = VALUE_IN(base + k * GROUP_SIZE);                    \
      statement;                                                        \
    }                                                                   \
  }
SHARED(uint, of_subgroups, 64u);
#define ACROSS_GROUP(T, name, of_subgroup, to_bits, from_bits, combine)             \
  FUNCTION T name(T own) {                                                          \
    T p = of_subgroup(own);                                                         \
    barrier();                                                                      \
    if (LANE == 0u) {                                                               \
      SHARED_PUT(of_subgroups, SUBGROUP_IN_GROUP, to_bits(p));                      \
    }                                                                               \
    barrier();                                                                      \
    p = from_bits(SHARED_GET(of_subgroups, 0u));                                    \
    UNROLL for (uint subgroup = 1u; subgroup < GROUP_SIZE / SUBGROUP; ++subgroup) { \
      T q = from_bits(SHARED_GET(of_subgroups, subgroup));                          \
      p = combine;                                                                  \
    }                                                                               \
    return p;                                                                       \
  }
ACROSS_GROUP(float, team_sum, subgroup_sum, bits_of, float_of, p + q)
ACROSS_GROUP(uint, team_sum, subgroup_sum, uint, uint, p + q)
ACROSS_GROUP(uint, team_min, subgroup_min, uint, uint, min(p, q))
ACROSS_GROUP(uint, team_max, subgroup_max, uint, uint, max(p, q))
#endif

MAIN(RowMedianArgs) {
#if VARIANT != 0
  uint row = GROUP_ID * (GROUP_SIZE / SUBGROUP) + SUBGROUP_IN_GROUP, member = LANE, start = row * a.columns;
  if (row >= a.rows) return;
  // Each lane takes its own sub-slice, so that the indices are constants and need no address arithmetic.
  FloatsIn x = sub(a.x, start + member, a.columns);
  int room = int(a.columns - member);
  float values[VARIANT];
  UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) values[k] = IS_INSIDE(k) ? get(x, k * SUBGROUP) : LEFT_OUT;
  if (a.counted != a.columns) {
    UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) {
      if ((get(a.lane_roles, k / 32u * SUBGROUP + member) & 1u << k % 32u) != 0u) values[k] = LEFT_OUT;
    }
  }
#else
  uint row = GROUP_ID, member = LOCAL_ID, start = row * a.columns;
  if (row >= a.rows) return;
#endif

  float estimate = 0.0f;
  FIND_STATISTIC(a.is_mean != 0u, a.rank, a.counted, estimate)

  if (a.subtracts == 0u) {
    if (member == 0u) put(a.y, row, estimate);
    return;
  }
#if VARIANT != 0
  FloatsOut y = sub(a.y, start + member, a.columns);
  UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) {
    if (IS_INSIDE(k)) put(y, k * SUBGROUP, values[k] - estimate);
  }
  // The few columns that lack a role were written wrongly above, and are corrected here.
  for (uint word = 0u; word * 32u < uint(VARIANT) && a.counted != a.columns; ++word) {
    for (uint left = get(a.lane_roles, (2u + word) * SUBGROUP + member); left != 0u; left &= left - 1u)
      SUBTRACT_FROM(member + (word * 32u + lowest_bit(left)) * SUBGROUP);
  }
#else
  for (uint column = member; column < a.columns; column += GROUP_SIZE) SUBTRACT_FROM(column);
#endif
}
#endif
#endif
