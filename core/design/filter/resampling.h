// The ratio and the filter of a change of rate.
#pragma once

#include <optional>
#include <vector>

#include "core/signal/rate.h"

namespace dsp {

/// The largest `up` or `down`.
inline constexpr std::int64_t max_ratio_part = 65535;

/// The ratio that gives exactly `wanted`, if its `up` is at most 1000 and its filter within the limit.
std::optional<Ratio> exact_ratio(Rate input, Rate wanted);

/// The fraction with the smallest parts from `lowest` to `highest`, if they are within the limit.
std::optional<Ratio> simplest_ratio(double lowest, double highest);

/// The default filter of scipy.signal.resample_poly. Throws if it would pass the limit.
std::vector<double> anti_alias_taps(Ratio ratio);

}  // namespace dsp
