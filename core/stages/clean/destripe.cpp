#include "core/stages/clean/destripe.h"

#include <fmt/format.h>

#include <numeric>

#include "core/design/filter/tapers.h"
#include "core/design/spatial/ibl_cleaning.h"

namespace dsp {

Destripe::Destripe(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      highpass_(stream()),
      size_(context, kernels::pointwise_abs, input().channels()),
      divide_(context, kernels::pointwise_divide, input().channels()),
      multiply_(context, kernels::pointwise_multiply, input().channels()),
      between_(device()) {
  highpass_.set(spatial_highpass(input().table, settings.order, settings.corner, settings.padding),
                input().channels());
  const std::size_t taps = 2 * input().rate.frames(settings.window_s / 2) + 1;
  if (taps > 1) smoother_.emplace(context, taps);
  slide_with(smoother_ ? smoother_->halo(true, PadMode::zeros) : Halo{},
             fmt::format("window={}", settings.window_s));
  if (!smoother_) return;

  std::vector<double> hann = TaperShape{Taper::hann}.symmetric(taps);
  const double sum = std::reduce(hann.begin(), hann.end());
  for (double& weight : hann) weight /= sum;
  smoother_->set({hann});
  std::vector<Pointwise::Line> lines;
  for (const Channel& channel : input().table) lines.push_back({.passes = !channel.is_active()});
  divide_.set(lines);
  multiply_.set(lines);
  divide_.set_limits(static_cast<float>(settings.epsilon), 0);
}

void Destripe::slide(const Block& window, const Block& result) {
  if (!smoother_) return highpass_.run(window, result);
  const Block sizes{between_.take<float>(window.samples.size()), window.channels};
  const Block gains =
      Block{between_.take<float>(window.samples.size()), window.channels}.first(result.frames());
  size_.run(window, sizes);
  smoother_->run(sizes, gains);
  // The three steps that remain go a part at a time, which stays in cache.
  const Block inner = history()->inner(window);
  const std::size_t maximum = preferred_block_frames(window.channels, device().limits());
  for (std::size_t first = 0; first < result.frames(); first += maximum) {
    const std::size_t count = std::min(maximum, result.frames() - first);
    const Block level = sizes.first(count), part = result.part(first, count);
    divide_.run(inner.part(first, count), level, gains.after(first));
    highpass_.run(level, part);
    multiply_.run(part, part, gains.after(first));
  }
}

}  // namespace dsp
