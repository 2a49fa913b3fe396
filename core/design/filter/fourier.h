// FFT and convolution on the host in double precision, for designing filters and precomputing kernels'
// tables.
#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <vector>

namespace dsp {

using Complexes = std::vector<std::complex<double>>;

/// numpy.fft.fft, padded with zeros to `size`, which is a power of two.
Complexes fourier_transform(Complexes values, std::size_t size);

/// numpy.convolve. Neither input may be empty.
std::vector<double> convolve(std::span<const double> first, std::span<const double> second);

}  // namespace dsp
