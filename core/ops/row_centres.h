// A rank or the mean of each row of a matrix, with the kernel variant that suits the rows' length.
#pragma once

#include "core/device/launch.h"
#include "kernels/centre.k"

namespace dsp {

class RowCentres {
 public:
  /// Rows longer than `longest` are not allowed.
  RowCentres(Stream& stream, std::size_t longest)
      : stream_(stream),
        variant_(variant_for(kernels::centre, divide_up(longest, stream.device().limits().plane))),
        program_(stream.device(), kernels::centre, variant_) {}

  /// One value for each row.
  void pick(const Buffer<float>& rows, std::size_t length, kernels::Rank rank,
            const Buffer<float>& result) const {
    run(rows, length, result, {}, {.counted = word(length), .rank = rank});
  }

  /// Each row less its centre, a `kernels::centre_median` or its kin. `counted` of the `roles` have
  /// `centre_counts`.
  void subtract(const Buffer<float>& rows, const Buffer<std::uint32_t>& roles, std::uint32_t counted,
                std::uint32_t statistic, const Buffer<float>& result) const {
    run(rows, roles.size(), result, roles,
        {.counted = counted,
         .is_mean = statistic == kernels::centre_mean,
         .rank = kernels::middle_of(counted, statistic),
         .subtracts = 1});
  }

 private:
  void run(const Buffer<float>& rows, std::size_t length, const Buffer<float>& result,
           const Buffer<std::uint32_t>& roles, kernels::CentreArgs arguments) const {
    Launch launch(stream_);
    arguments.x = launch.in(rows);
    arguments.y = launch.out(result);
    arguments.roles = launch.in(roles);
    arguments.rows = word(rows.size() / length);
    arguments.columns = word(length);
    const Grid grid = variant_ == 0 ? Grid::group_per_row(arguments.rows, length)
                                    : Grid::plane_per_row(arguments.rows, length);
    launch.run(program_, arguments, grid.costing(arguments.is_mean != 0 ? 4 : 30));
  }

  Stream& stream_;
  std::uint32_t variant_;
  Program<kernels::CentreArgs> program_;
};

}  // namespace dsp
