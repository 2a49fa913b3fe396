// IBL's k-filter: a high-pass along each shank, between dividing by each channel's running size and
// multiplying by it again. So a loud channel does not spread to the others.
#include <numeric>
#include <optional>

#include "core/base/limits.h"
#include "core/design/filter/tapers.h"
#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/stage.h"
#include "core/primitives/convolver.h"
#include "core/primitives/matrix_multiply.h"
#include "core/primitives/pointwise.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Destripe final : public SlidingOp {
 public:
  struct Settings {
    /// A fraction of half a cycle a channel.
    double corner = 0.01;
    int order = 3;
    int padding = 60;
    /// Of the Hann window that smooths a channel's size; 0 for no automatic gain.
    double window_s = 0.1;
    /// The least size that is divided by.
    double epsilon = 0.01;
  };

  Destripe(const OpContext& context, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  MatrixMultiply highpass_;
  std::optional<Convolver> smoother_;
  Pointwise size_, divide_, multiply_;
  Pool between_;
};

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

OptionTable<Destripe::Settings> destripe_options() {
  using Settings = Destripe::Settings;
  return {
      number("corner", &Settings::corner, {0, 1},
             "Corner of the high-pass, as a fraction of half a cycle a channel"),
      number("order", &Settings::order, {1, 8}, "Order of the Butterworth high-pass, which runs both ways"),
      number("padding", &Settings::padding, {0, limits::channels},
             "Count of channels that are mirrored on at each end of a group"),
      number("window", &Settings::window_s, {0, 1e6},
             "Length of the Hann window that smooths each channel's size, in seconds; 0 for no automatic "
             "gain"),
      number("epsilon", &Settings::epsilon, {1e-30, 1e30},
             "Least size that a channel is divided by, in the signal's unit"),
  };
}

Stage<Destripe> describe_destripe() {
  return {{.name = "dspdestripe",
           .title = "Spatial high-pass",
           .summary = "Removes what varies slowly along each group's usable electrodes, under an "
                      "automatic gain: IBL's k-filter",
           .examples = {{"window=0.002 corner=0.2"}}},
          destripe_options()};
}

const Registration<describe_destripe> destripe_registration;

}  // namespace
}  // namespace dsp
