// Chooses the ratio up / down and the anti-aliasing filter for rational resampling, as in
// scipy.signal.resample_poly.
#pragma once

#include <optional>
#include <vector>

#include "core/signal/rate.h"

namespace dsp {

/// The largest `up` or `down`.
inline constexpr std::int64_t max_ratio_part = 65535;

/// The ratio that gives exactly `wanted`. Empty if `up` would exceed 1000, `down` would exceed
/// `max_ratio_part`, or the filter would exceed `limits::fir_taps`.
std::optional<Ratio> exact_ratio(Rate input, Rate wanted);

/// The fraction in [lowest, highest] with the smallest numerator and denominator. Empty if either would
/// exceed `max_ratio_part`.
std::optional<Ratio> simplest_ratio(double lowest, double highest);

/// The default filter of scipy.signal.resample_poly. Throws if its length exceeds `limits::fir_taps`.
std::vector<double> anti_alias_taps(Ratio ratio);

/// An output frame uses every `up`-th tap, one phase of the filter. This scales each phase to the sum 1 / up,
/// so that a constant passes unchanged. With unequal sums it would become a tone.
std::vector<double> with_equal_phases(std::vector<double> taps, std::size_t up);

}  // namespace dsp
