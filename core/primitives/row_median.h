// The median, another order statistic, or the mean of each row of a matrix. It chooses the variant of
// row_median.k that suits the length of the rows.
#pragma once

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "kernels/reduce/row_median.k"

namespace dsp {

class RowMedian {
 public:
  /// Rows longer than `longest` are not allowed.
  RowMedian(Stream& stream, std::size_t longest)
      : stream_(stream),
        variant_(variant_for(kernels::row_median, divide_up(longest, stream.device().limits().subgroup))),
        // A group occupies the GPU until its slowest subgroup is done, so small groups waste less.
        kernel_(stream.device(), kernels::row_median, variant_, variant_ != 0 ? 128 : 0) {}

  /// Writes the order statistic `rank` of each row to `result`.
  void pick(const Buffer<float>& rows, std::size_t length, kernels::Rank rank,
            const Buffer<float>& result) const {
    run(rows, length, result, {.counted = word(length), .rank = rank});
  }

  /// Sets each column's flags for `subtract`: `kernels::role_counts` and `role_changes`.
  void set_roles(const std::vector<std::uint32_t>& roles) {
    const std::size_t subgroup = stream_.device().limits().subgroup;
    std::vector<std::uint32_t> lane_roles(4 * subgroup);
    for (std::size_t column = 0; column < roles.size() && variant_ != 0; ++column) {
      const std::size_t place = column / subgroup / 32 * subgroup + column % subgroup;
      const std::uint32_t bit = 1U << column / subgroup % 32;
      if ((roles[column] & kernels::role_counts) == 0) lane_roles[place] |= bit;
      if (roles[column] != (kernels::role_counts | kernels::role_changes))
        lane_roles[2 * subgroup + place] |= bit;
    }
    roles_ = upload(stream_, roles);
    lane_roles_ = upload(stream_, lane_roles);
  }

  /// Subtracts from each row its `statistic`, one of the `kernels::statistic_` constants. `counted` is the
  /// number of columns that have `role_counts`.
  void subtract(const Buffer<float>& rows, std::uint32_t counted, std::uint32_t statistic,
                const Buffer<float>& result) const {
    run(rows, roles_.size(), result,
        {.counted = counted,
         .is_mean = statistic == kernels::statistic_mean,
         .rank = kernels::median_rank(counted, statistic),
         .subtracts = 1});
  }

 private:
  void run(const Buffer<float>& rows, std::size_t length, const Buffer<float>& result,
           kernels::RowMedianArgs arguments) const {
    Launch launch(stream_);
    arguments.x = launch.in(rows);
    arguments.y = launch.out(result);
    arguments.roles = launch.in(roles_);
    arguments.lane_roles = launch.in(lane_roles_);
    arguments.rows = word(rows.size() / length);
    arguments.columns = word(length);
    const Grid grid = variant_ == 0 ? Grid::group_per_row(arguments.rows, length)
                                    : Grid::subgroup_per_row(arguments.rows, length);
    launch.run(kernel_, arguments, grid.costing(arguments.is_mean != 0 ? 4 : 30));
  }

  Stream& stream_;
  std::uint32_t variant_;
  KernelHandle<kernels::RowMedianArgs> kernel_;
  Buffer<std::uint32_t> roles_, lane_roles_;
};

}  // namespace dsp
