// Designs a fractional-delay FIR filter: Kaiser-windowed sinc interpolation between frames.
#pragma once

#include <vector>

namespace dsp {

/// Weights w such that the sum of w[k] * x[n - taps / 2 + k] is x at the time n - delay_frames.
/// `taps` is even and the delay lies in [0, 1]. The weights sum to 1, and a whole delay gives a single 1.
/// With 24 taps the error is below 1e-3 of a sine's amplitude up to 0.4 of the rate.
std::vector<double> fractional_delay(int taps, double delay_frames);

}  // namespace dsp
