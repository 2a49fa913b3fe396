// dspeventsink's CSV says twice when an event happened, as a frame and as a time. A user may have edited
// either, so they are compared.
#pragma once

#include "core/io/file/table.h"

namespace dsp {

class FramesAndTimes {
 public:
  FramesAndTimes(const Table& table, std::size_t frame_column, std::size_t time_column);

  /// Whether each time is that of its frame, but for rounding.
  [[nodiscard]] bool agree_at(double rate_hz) const;
  /// Throws unless they agree.
  void check(double rate_hz) const;
  /// The simplest rate at which they agree, or 0 if the times are too few or too coarse to tell. Throws if
  /// there is none.
  [[nodiscard]] double rate_hz() const;

 private:
  struct Pair {
    std::size_t row;
    double frame, time_s, rounding_s;

    /// Positive if they disagree.
    [[nodiscard]] double excess_s(double rate_hz) const;
  };

  [[nodiscard]] double simplest_rate_hz(bool allows_rounding) const;
  [[noreturn]] void refuse(double rate_hz) const;

  const Table& table_;
  std::size_t frame_column_, time_column_;
  std::vector<Pair> pairs_;
};

}  // namespace dsp
