#include "core/io/layouts/differences.h"

#include <algorithm>
#include <cstdint>

namespace dsp {
namespace {

template <class Sample>
void sum_samples(std::span<std::byte> bytes, std::size_t lag) {
  auto* const samples = reinterpret_cast<Sample*>(bytes.data());
  const std::size_t count = bytes.size() / sizeof(Sample);
  // The sums within a row are independent, so the compiler can vectorise them.
  for (std::size_t row = lag; row < count; row += lag) {
    const std::size_t end = std::min(row + lag, count);
    for (std::size_t index = row; index < end; ++index) samples[index] += samples[index - lag];
  }
}

}  // namespace

void sum_differences(std::span<std::byte> samples, SampleFormat format, std::size_t lag) {
  const std::size_t bytes = traits(format).bytes;
  const auto sum = format == SampleFormat::f32   ? sum_samples<float>
                   : format == SampleFormat::f64 ? sum_samples<double>
                   : bytes == 1                  ? sum_samples<std::uint8_t>
                   : bytes == 2                  ? sum_samples<std::uint16_t>
                                                 : sum_samples<std::uint32_t>;
  sum(samples, lag);
}

}  // namespace dsp
