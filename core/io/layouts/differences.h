// Undoes delta encoding. Some formats store differences between samples, which compress better.
#pragma once

#include <cstddef>
#include <span>

#include "core/signal/sample_format.h"

namespace dsp {

/// Computes x[i] += x[i - lag] in ascending order of i. Integers wrap around. 24-bit samples are not
/// supported, and `samples` must be aligned for its type.
void sum_differences(std::span<std::byte> samples, SampleFormat format, std::size_t lag);

}  // namespace dsp
