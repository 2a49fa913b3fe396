// Undoes the differences that formats store because they compress better than samples.
#pragma once

#include <cstddef>
#include <span>

#include "core/signal/sample_format.h"

namespace dsp {

/// Adds to each sample the one `lag` samples before it, from the first on. Integers wrap around. Not for 24
/// bits; `samples` is aligned for its type.
void sum_differences(std::span<std::byte> samples, SampleFormat format, std::size_t lag);

}  // namespace dsp
