// The mean and the standard deviation over epochs at each of their places, by Welford's method in double.
#pragma once

#include <cstdint>
#include <vector>

namespace dsp {

struct Epoch {
  /// Rows of time by columns.
  std::vector<float> values;
  /// Not 0 for each value that was made up for lost samples.
  std::vector<std::uint8_t> is_lost;
};

class EpochMoments {
 public:
  /// The memory for each value of an epoch, in floats.
  static constexpr std::size_t floats_per_value = 6;

  explicit EpochMoments(std::size_t values) : places_(values) {}

  /// Lost values are left out.
  void add(const Epoch& epoch);
  [[nodiscard]] std::int64_t epochs() const { return epochs_; }
  /// It is 0 where all values were lost.
  [[nodiscard]] std::vector<float> mean() const;
  /// With n - 1 in the denominator. It is 0 where there is only one value.
  [[nodiscard]] std::vector<float> spread() const;

 private:
  struct Place {
    double count = 0, mean = 0, squares = 0;
  };

  std::vector<Place> places_;
  std::int64_t epochs_ = 0;
};

}  // namespace dsp
