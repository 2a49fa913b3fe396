#include "core/signal/rate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/base/error.h"

namespace dsp {
namespace {

constexpr std::int64_t largest_part = std::numeric_limits<std::int32_t>::max();

std::int64_t saturated(double frames) {
  return static_cast<std::int64_t>(std::clamp(frames, -0x1p62, 0x1p62));
}

}  // namespace

Ratio Ratio::reduced() const { return {up / std::gcd(up, down), down / std::gcd(up, down)}; }

Rate::Rate(std::int32_t numerator, std::int32_t denominator) {
  if (numerator <= 0 || denominator <= 0) {
    fail(ErrorCode::settings, "the rate {}/{} is not above 0 Hz", numerator, denominator);
  }
  const std::int32_t divisor = std::gcd(numerator, denominator);
  numerator_ = numerator / divisor;
  denominator_ = denominator / divisor;
}

Rate Rate::from_hz(double hz) {
  if (!(hz >= 1.0 / largest_part && hz <= largest_part)) {
    fail(ErrorCode::settings, "the rate {} Hz is not above 0 and at most {} Hz", hz, largest_part);
  }
  // Expands `hz` as a continued fraction. Each convergent is the best approximation for the size of its
  // denominator.
  std::int64_t numerator = 1, denominator = 0, last_numerator = 0, last_denominator = 1;
  for (long double rest = hz; rest <= largest_part; rest = 1 / (rest - std::floor(rest))) {
    const auto term = static_cast<std::int64_t>(rest);
    const std::int64_t next_numerator = term * numerator + last_numerator;
    const std::int64_t next_denominator = term * denominator + last_denominator;
    if (std::max(next_numerator, next_denominator) > largest_part) break;
    last_numerator = std::exchange(numerator, next_numerator);
    last_denominator = std::exchange(denominator, next_denominator);
    if (static_cast<double>(numerator) / static_cast<double>(denominator) == hz) break;
  }
  return {static_cast<std::int32_t>(numerator), static_cast<std::int32_t>(denominator)};
}

std::int32_t Rate::rounded() const { return std::max(1, static_cast<std::int32_t>(std::lround(hz()))); }

Rate Rate::times(Ratio ratio) const {
  const auto [above, below] = Ratio{numerator_ * ratio.up, denominator_ * ratio.down}.reduced();
  if (std::max(above, below) > largest_part)
    return from_hz(static_cast<double>(above) / static_cast<double>(below));
  return {static_cast<std::int32_t>(above), static_cast<std::int32_t>(below)};
}

double Rate::seconds(std::int64_t frames) const {
  return static_cast<double>(frames) * denominator_ / numerator_;
}

std::int64_t Rate::frames(double seconds) const { return saturated(std::round(seconds * hz())); }

std::int64_t Rate::whole_frames(double seconds) const {
  return saturated(std::floor(seconds * hz() * (1 + 1e-14)));
}

}  // namespace dsp
