// A sampling rate as an exact fraction. Rounding 30000.39 Hz would drift by 47 ms an hour.
#pragma once

#include <cstdint>

namespace dsp {

/// A resampling ratio. Output frame k is at the time of input frame `k * down / up`.
struct Ratio {
  std::int64_t up = 1, down = 1;

  [[nodiscard]] Ratio reduced() const;
  /// The first output frame at or after this input frame.
  [[nodiscard]] std::int64_t output_from(std::int64_t frame) const {
    return (frame * up + (frame > 0 ? down - 1 : 0)) / down;
  }
};

class Rate {
 public:
  Rate() = default;
  /// Reduces the fraction. Throws unless both parts are positive.
  Rate(std::int32_t numerator, std::int32_t denominator);
  /// The simplest fraction that equals `hz`, or else the closest whose parts fit 31 bits.
  static Rate from_hz(double hz);

  [[nodiscard]] std::int32_t numerator() const { return numerator_; }
  [[nodiscard]] std::int32_t denominator() const { return denominator_; }
  [[nodiscard]] double hz() const { return static_cast<double>(numerator_) / denominator_; }
  /// The nearest whole rate, but at least 1. GStreamer's audio caps need one beside the exact fraction.
  [[nodiscard]] std::int32_t rounded() const;

  /// The resampled rate. It is exact unless the numerator or the denominator would exceed 31 bits.
  [[nodiscard]] Rate times(Ratio ratio) const;

  [[nodiscard]] double seconds(std::int64_t frames) const;
  /// The count of frames nearest to a duration; saturates instead of overflowing.
  [[nodiscard]] std::int64_t frames(double seconds) const;
  /// floor(seconds * rate), except that a product just below a whole number through rounding counts as that
  /// number.
  [[nodiscard]] std::int64_t whole_frames(double seconds) const;

  bool operator==(const Rate&) const = default;

 private:
  std::int32_t numerator_ = 1;
  std::int32_t denominator_ = 1;
};

}  // namespace dsp
