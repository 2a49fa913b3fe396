#include "core/primitives/direct_fir.h"

#include <algorithm>

#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {
namespace {

/// The most taps that one launch sums: a longer sum in float32 could exceed the tolerance. It is a multiple
/// of every variant.
constexpr std::size_t taps_in_one_sum = 1920;

/// A variant is the number of taps that the kernel takes at a time. A larger one needs fewer loads for each
/// tap, but pads the filter with more zeros.
std::uint32_t cheapest_fir_variant(std::size_t taps) {
  const auto cost = [&](const kernels::GpuCode& code) {
    return static_cast<double>(round_up(taps, code.variant)) * (1 + 1.5 / code.variant);
  };
  return std::ranges::min(kernels::fir.on_gpu(), {}, cost).variant;
}

}  // namespace

DirectFir::DirectFir(Stream& stream, std::size_t taps, Ratio ratio)
    : stream_(stream),
      taps_(taps),
      ratio_(ratio),
      branches_(std::min<std::size_t>(ratio.down, divide_up(taps, ratio.up))),
      variant_(cheapest_fir_variant(divide_up(taps, ratio.up * ratio.down))),
      branch_taps_(round_up(divide_up(taps, ratio.up * ratio.down), variant_)),
      kernel_(stream.device(), kernels::fir, variant_) {}

void DirectFir::set(std::size_t channels, const TapOf& tap_of) {
  const auto weight = [&](std::size_t row, std::size_t channel) {
    const std::size_t frame = row % branch_taps_ * ratio_.down + row / branch_taps_ % branches_;
    const std::size_t index = (span() - 1 - frame) * ratio_.up + row / branch_taps_ / branches_;
    return index < taps_ ? tap_of(index, channel) : 0;
  };
  table_ = shared_constants_length(channels);
  rewrite(stream_, repeated_constants(ratio_.up * branches_ * branch_taps_, channels, table_, weight),
          weights_);
}

void DirectFir::run(const Block& window, const Block& result, std::size_t start, std::size_t spacing) const {
  const std::size_t channels = result.channels * spacing, width = ratio_.up * channels;
  const std::size_t periods = kernels::fir_plan(result.samples.size(), width, stream_.device().limits());
  Launch launch(stream_);
  for (std::size_t first = 0, all = branches_ * branch_taps_; first < all; first += taps_in_one_sum) {
    const std::size_t end = std::min(first + taps_in_one_sum, all);
    launch.run(kernel_,
               {.x = launch.in(window.samples),
                .y = launch.out(result.samples),
                .weights = launch.in(weights_),
                .inputs = word(window.samples.size()),
                .count = word(result.samples.size()),
                .channels = word(channels),
                .up = word(ratio_.up),
                .down = word(ratio_.down),
                .start = word(start),
                .branches = word(branches_),
                .taps = word(branch_taps_),
                .table = word(table_),
                .first_tap = word(first),
                .end_tap = word(end)},
               Grid::per_sample(periods, width, kernels::fir_run).costing(end - first));
  }
}

}  // namespace dsp
