// The taps of FIR filters.
#pragma once

#include <vector>

#include "core/design/filter/band.h"
#include "core/design/filter/tapers.h"

namespace dsp {

/// scipy.signal.firwin. Throws if the band reaches half the rate and `taps` is even.
std::vector<double> firwin(int taps, const Band& band, const TaperShape& shape);

/// An odd count with which a Hamming taper's transitions are a quarter of their corner wide, or 2 Hz if that
/// is more, as far as the band leaves room. Throws if that passes the limit.
int suitable_taps(const Band& band);

/// The centre of the zero-phase filter with the gain (1 + (lower / f)^2n)^-1/2 * (1 + (f / upper)^2n)^-1/2,
/// which CatGT applies to each bin. Throws if `taps` is even.
std::vector<double> butterworth_taps(int taps, const Band& band, int order);
/// The taps within which that filter dies away. Throws if that passes the limit.
int butterworth_length(const Band& band, int order);

/// The weights of scipy.ndimage.gaussian_filter1d. Throws if they would pass the limit.
std::vector<double> gaussian_taps(double sigma_s, double rate_hz);

}  // namespace dsp
