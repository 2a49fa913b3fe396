// A rank or the mean of each row of a matrix, with the kernel variant that suits the rows' length.
#pragma once

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "kernels/reduce/row_median.k"

namespace dsp {

class RowCentres {
 public:
  /// Rows longer than `longest` are not allowed.
  RowCentres(Stream& stream, std::size_t longest)
      : stream_(stream),
        variant_(variant_for(kernels::row_median, divide_up(longest, stream.device().limits().plane))),
        // A group stays until its slowest plane has found its rank, so small ones waste less.
        program_(stream.device(), kernels::row_median, variant_, variant_ != 0 ? 128 : 0) {}

  /// One value for each row.
  void pick(const Buffer<float>& rows, std::size_t length, kernels::Rank rank,
            const Buffer<float>& result) const {
    run(rows, length, result, {.counted = word(length), .rank = rank});
  }

  /// For `subtract`: each column's `kernels::centre_counts` and `centre_changes`.
  void set_roles(const std::vector<std::uint32_t>& roles) {
    const std::size_t plane = stream_.device().limits().plane;
    std::vector<std::uint32_t> lane_roles(4 * plane);
    for (std::size_t column = 0; column < roles.size() && variant_ != 0; ++column) {
      const std::size_t place = column / plane / 32 * plane + column % plane;
      const std::uint32_t bit = 1U << column / plane % 32;
      if ((roles[column] & kernels::centre_counts) == 0) lane_roles[place] |= bit;
      if (roles[column] != (kernels::centre_counts | kernels::centre_changes))
        lane_roles[2 * plane + place] |= bit;
    }
    roles_ = upload(stream_, roles);
    lane_roles_ = upload(stream_, lane_roles);
  }

  /// Each row less its centre, a `kernels::centre_median` or its kin. `counted` of the roles have
  /// `centre_counts`.
  void subtract(const Buffer<float>& rows, std::uint32_t counted, std::uint32_t statistic,
                const Buffer<float>& result) const {
    run(rows, roles_.size(), result,
        {.counted = counted,
         .is_mean = statistic == kernels::centre_mean,
         .rank = kernels::middle_of(counted, statistic),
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
                                    : Grid::plane_per_row(arguments.rows, length);
    launch.run(program_, arguments, grid.costing(arguments.is_mean != 0 ? 4 : 30));
  }

  Stream& stream_;
  std::uint32_t variant_;
  Program<kernels::RowMedianArgs> program_;
  Buffer<std::uint32_t> roles_, lane_roles_;
};

}  // namespace dsp
