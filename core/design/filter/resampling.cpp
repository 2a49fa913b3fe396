#include "core/design/filter/resampling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/filter/fir_design.h"

namespace dsp {
namespace {

std::int64_t anti_alias_length(Ratio ratio) { return 20 * std::max(ratio.up, ratio.down) + 1; }

}  // namespace

std::optional<Ratio> exact_ratio(Rate input, Rate wanted) {
  const Ratio ratio = Ratio{std::int64_t{wanted.numerator()} * input.denominator(),
                            std::int64_t{wanted.denominator()} * input.numerator()}
                          .reduced();
  if (ratio.up > 1000 || ratio.down > max_ratio_part || anti_alias_length(ratio) > limits::fir_taps)
    return std::nullopt;
  return ratio;
}

std::optional<Ratio> simplest_ratio(double lowest, double highest) {
  // The answer's continued fraction starts with the terms that those of `lowest` and `highest` have in
  // common.
  Ratio ratio{1, 0}, before{0, 1};
  while (lowest <= max_ratio_part) {
    const bool is_last = std::ceil(lowest) <= highest;
    const double whole = is_last ? std::ceil(lowest) : std::floor(lowest);
    const auto term = static_cast<std::int64_t>(whole);
    before = std::exchange(ratio, {term * ratio.up + before.up, term * ratio.down + before.down});
    if (std::max(ratio.up, ratio.down) > max_ratio_part) break;
    if (is_last) return ratio;
    highest = 1 / (std::exchange(lowest, 1 / (highest - whole)) - whole);
  }
  return std::nullopt;
}

std::vector<double> anti_alias_taps(Ratio ratio) {
  if (ratio.up == ratio.down) return {1};
  const std::int64_t taps = anti_alias_length(ratio);
  if (taps > limits::fir_taps) {
    fail(ErrorCode::settings, "up={} down={} needs {} taps, and the limit is {}; resample in two steps",
         ratio.up, ratio.down, taps, limits::fir_taps);
  }
  const auto finer = static_cast<double>(std::max(ratio.up, ratio.down));
  return firwin(static_cast<int>(taps), {.upper_hz = 1, .rate_hz = 2 * finer}, {Taper::kaiser, 5});
}

std::vector<double> with_equal_phases(std::vector<double> taps, std::size_t up) {
  std::vector<double> sums(up);
  for (std::size_t tap = 0; tap < taps.size(); ++tap) sums[tap % up] += taps[tap];
  for (std::size_t tap = 0; tap < taps.size(); ++tap) taps[tap] /= sums[tap % up] * static_cast<double>(up);
  return taps;
}

}  // namespace dsp
