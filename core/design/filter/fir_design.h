// FIR filter design: windowed-sinc (scipy.signal.firwin), zero-phase Butterworth and Gaussian taps.
#pragma once

#include <vector>

#include "core/design/filter/band.h"
#include "core/design/filter/tapers.h"

namespace dsp {

/// scipy.signal.firwin, except that the taps of a high-pass or band-pass sum to 0. SciPy's pass some
/// thousandths of a constant, which for an electrode's offset is more than the signal. Throws if the band
/// reaches half the rate and `taps` is even.
std::vector<double> firwin(int taps, const Band& band, const TaperShape& shape);

/// The default number of taps: an odd number close to 3.3 * rate / W, at which a Hamming window gives the
/// transition width W. W is a quarter of the corner frequency but at least 2 Hz, and is reduced where the
/// band leaves less room. Throws if the result exceeds `limits::fir_taps`.
int suitable_taps(const Band& band);

/// The central `taps` of the impulse response of CatGT's zero-phase Butterworth filter. CatGT multiplies each
/// FFT bin by the gain (1 + (lower / f)^2n)^-1/2 * (1 + (f / upper)^2n)^-1/2. Throws if `taps` is even.
std::vector<double> butterworth_taps(int taps, const Band& band, int order);
/// The number of taps within which the response of `butterworth_taps` decays. Throws if it exceeds
/// `limits::fir_taps`.
int butterworth_length(const Band& band, int order);

/// scipy.signal.minimum_phase with half=False: the taps of the same length and gain that delay the least.
std::vector<double> minimum_phase(const std::vector<double>& taps);

/// The weights of scipy.ndimage.gaussian_filter1d. Throws if their number exceeds `limits::fir_taps`.
std::vector<double> gaussian_taps(double sigma_s, double rate_hz);

}  // namespace dsp
