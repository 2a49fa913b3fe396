#include "core/primitives/convolver.h"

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
  } else {
    transform_ = FftFir::make(context, taps);
  }
}

Halo Convolver::halo(bool is_centred, PadMode edge) const {
  const std::size_t after = is_centred ? (taps_ - 1) / 2 : 0;
  return {(direct_ ? direct_->span() : taps_) - 1 - after, after, edge, direct_ ? 1 : transform_->batch()};
}

void Convolver::set(const std::vector<std::vector<double>>& filters) {
  if (direct_) {
    direct_->set(filters.size(),
                 [&](std::size_t index, std::size_t channel) { return filters[channel][index]; });
  } else {
    transform_->set(filters);
  }
}

void Convolver::run(const Block& window, const Block& result) {
  if (direct_) return direct_->run(window, result);
  transform_->run(window, result);
}

}  // namespace dsp
