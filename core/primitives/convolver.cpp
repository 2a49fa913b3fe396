#include "core/primitives/convolver.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

constexpr std::size_t max_direct_taps = 256, max_live_direct_taps = 4096;

}  // namespace

Convolver::Convolver(const OpContext& context, std::size_t taps) : taps_(taps) {
  if (taps > limits::fir_taps)
    fail(ErrorCode::settings, "the filter has {} taps, and the limit is {}", taps, limits::fir_taps);
  if (taps <= (context.is_live ? max_live_direct_taps : max_direct_taps)) {
    direct_.emplace(context.stream, taps);
    return;
  }
  transform_.emplace(context.stream,
                     std::min((context.is_live ? 2 : 3) * taps, std::size_t{2} * limits::fir_taps));
  // A column holds two segments, and with few channels each channel needs several columns to fill a strip.
  const std::size_t segments =
      context.is_live ? 1 : 2 * divide_up(kernels::strip_width, context.input.channels());
  batch_ = segments * (transform_->size() - taps + 1);
}

Halo Convolver::halo(bool is_centred, PadMode edge) const {
  const std::size_t after = is_centred ? (taps_ - 1) / 2 : 0;
  return {(direct_ ? direct_->span() : taps_) - 1 - after, after, edge, batch_};
}

void Convolver::set(const std::vector<std::vector<double>>& filters) {
  if (direct_) {
    direct_->set(filters.size(),
                 [&](std::size_t index, std::size_t channel) { return filters[channel][index]; });
  } else {
    transform_->convolve_with(filters.size(), [&](std::size_t channel) {
      return Complexes(filters[channel].begin(), filters[channel].end());
    });
  }
}

void Convolver::run(const Block& window, const Block& result) {
  if (direct_) return direct_->run(window, result);
  const std::uint32_t size = transform_->size(), step = size - taps_ + 1;
  const kernels::FftEdgeArgs load{
      .segments = {1, 2 * step, 0}, .end_row = size, .second = step, .task = kernels::fft_load_pairs};
  kernels::FftEdgeArgs store = load;
  store.first_row = taps_ - 1;
  store.task = kernels::fft_store_pairs;
  transform_->run(window, divide_up(result.frames(), load.segments.hop), load, {}, {},
                  [&](const Buffer<float>& work, kernels::Strips strips) {
                    transform_->store(work, strips, store, result);
                  });
}

}  // namespace dsp
