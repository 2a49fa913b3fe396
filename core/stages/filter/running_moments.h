// Each channel's exponentially weighted mean and variance, as pandas' ewm(adjust=False) with bias=True.
//
// A frame moves them by so little that float32 would lose it, so this runs on the host, in double.
#pragma once

#include <span>
#include <vector>

#include "core/base/array.h"
#include "core/signal/channel_table.h"
#include "core/signal/losses.h"

namespace dsp {

class RunningMoments {
 public:
  /// `start` has a row of means and a row of standard deviations. With `limits_outliers`, a sample counts as
  /// at most 10 standard deviations from the mean.
  RunningMoments(const Signal& signal, const Array& start, double time_constant_s, bool limits_outliers);

  /// Subtracts from each sample the mean of those before it, and with `divides` divides it by their standard
  /// deviation. Digital channels stay as they are, and lost samples move neither moment.
  void normalise(std::span<float> frames, std::int64_t first_frame, const Losses& losses, bool divides);

 private:
  struct Track {
    std::size_t channel;
    double mean, variance;
    /// A channel that falls silent must not give huge values when it returns.
    double min_deviation;
  };

  Rate rate_;
  std::size_t channels_;
  double weight_, max_deviations_;
  std::vector<Track> tracks_;
};

}  // namespace dsp
