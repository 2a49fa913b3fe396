// Medians and other quantiles. Each function reorders its values, of which there must be at least one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>

namespace dsp {

/// The value that sorting would put at that index.
template <std::ranges::random_access_range Values>
auto value_of_rank(Values&& values, std::size_t rank) {
  const auto place = std::ranges::begin(values) + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(std::ranges::begin(values), place, std::ranges::end(values));
  return std::ranges::range_value_t<Values>(*place);
}

/// Of an even number of values, these give one of the two in the middle.
auto lower_median(auto&& values) { return value_of_rank(values, (std::ranges::size(values) - 1) / 2); }
auto upper_median(auto&& values) { return value_of_rank(values, std::ranges::size(values) / 2); }

/// NumPy's `quantile`.
double quantile_of(auto&& values, double share) {
  const double place = share * static_cast<double>(std::ranges::size(values) - 1);
  const auto rank = static_cast<std::size_t>(place);
  const double below = value_of_rank(values, rank);
  if (place == std::floor(place)) return below;
  const double above = *std::min_element(std::ranges::begin(values) + static_cast<std::ptrdiff_t>(rank + 1),
                                         std::ranges::end(values));
  return std::lerp(below, above, place - std::floor(place));
}

double median_of(auto&& values) { return quantile_of(values, 0.5); }

}  // namespace dsp
