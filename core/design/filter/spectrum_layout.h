// Maps the bins of a one-sided spectrum to named outputs: either single bins or frequency bands.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dsp {

struct BinRange {
  std::string name;
  std::uint32_t first, end;
};

/// Bin k of a segment of `length` frames lies at `k * rate / length`.
struct Bins {
  std::size_t length;
  double rate_hz;

  [[nodiscard]] std::size_t count() const { return length / 2 + 1; }
  [[nodiscard]] double width_hz() const { return rate_hz / static_cast<double>(length); }

  /// One range for each bin from `lowest_hz` to `highest_hz`, named like "12.5Hz". Throws if there is none.
  [[nodiscard]] std::vector<BinRange> singly(double lowest_hz, double highest_hz) const;
  /// Parses bands such as "alpha:8-12,beta:12-30". A band has the bins in [lower, upper), so that adjacent
  /// bands share none. The names delta, theta, alpha, beta and gamma have default edges. Throws if a band has
  /// no bin.
  [[nodiscard]] std::vector<BinRange> in_bands(std::string_view bands) const;
};

}  // namespace dsp
