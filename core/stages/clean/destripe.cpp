// dspdestripe: a high-pass across the channels of each shank, which removes stripes. It matches IBL's
// `kfilt`.
//
// Each channel is divided by its smoothed absolute value before the filter, and multiplied by it afterwards.
// This automatic gain control keeps a loud channel from leaking into the others. A channel with an outage is
// left out like an unusable one.
#include <algorithm>
#include <numeric>
#include <optional>

#include "core/base/limits.h"
#include "core/design/filter/tapers.h"
#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/stage.h"
#include "core/primitives/convolver.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/shank_filter.h"
#include "core/stages/base/outages.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Destripe final : public SlidingOp {
 public:
  struct Settings {
    double corner = 0.01;
    int order = 3;
    int padding = 60;
    double window_s = 0.1;
    double epsilon = 0.01;
  };

  Destripe(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;
  void reset() override;
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& /*fault*/) override {
    return {Fault::all_channels};
  }

 private:
  void slide(const Block& window, const Block& result) override;
  void leave_out(const OutageList& list);
  void filter_across(const Block& block, const Block& result);

  Settings settings_;
  Outages outages_;
  /// Those of the output, and of the input, which is ahead of it.
  OutageList left_out_, coming_;
  std::optional<ShankFilter> highpass_;
  std::optional<Convolver> smoother_;
  Pointwise size_, divide_, multiply_;
  Pool between_;
};

Destripe::Destripe(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      outages_(input().rate),
      highpass_(std::in_place, context,
                spatial_highpass(input().table, settings.order, settings.corner, settings.padding)),
      size_(context, kernels::pointwise_abs, input().channels()),
      divide_(context, kernels::pointwise_divide, input().channels()),
      multiply_(context, kernels::pointwise_multiply, input().channels()),
      between_(device()) {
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

void Destripe::process(const Block& block, Output& output) {
  outages_.take(*context().faults);
  outages_.for_each_part(block, [&](const Block& part, const OutageList& list) {
    if (std::exchange(coming_, list) == list) return;
    const double time_s = input().rate.seconds(part.first_frame);
    // The gains are smoothed over a long window, so this stage rings too.
    output.note({block.channels, {{Fault::Kind::disturbance, Fault::all_channels, time_s, time_s}}});
  });
  SlidingOp::process(block, output);
}

void Destripe::reset() {
  SlidingOp::reset();
  outages_.reset();
}

void Destripe::leave_out(const OutageList& list) {
  left_out_ = list;
  ChannelTable table = with_outages(input().table, list);
  // What most channels share is the very thing to remove.
  const auto swinging = std::ranges::count(list, Fault::Kind::swing, &Outage::kind);
  if (std::ranges::count_if(table, &Channel::is_active) <= swinging) table = input().table;
  highpass_.emplace(context(), spatial_highpass(table, settings_.order, settings_.corner, settings_.padding));
}

void Destripe::filter_across(const Block& block, const Block& result) {
  // Only `result` knows its frames.
  outages_.forget_before(result.first_frame);
  outages_.for_each_part(result, [&](const Block& part, const OutageList& list) {
    if (list != left_out_) leave_out(list);
    highpass_->run(block.part(part.first_frame - result.first_frame, part.frames()), part);
  });
}

void Destripe::slide(const Block& window, const Block& result) {
  if (!smoother_) return filter_across(window, result);
  const Block sizes{between_.take<float>(window.samples.size()), window.channels};
  const Block gains =
      Block{between_.take<float>(window.samples.size()), window.channels}.first(result.frames());
  size_.run(window, sizes);
  smoother_->run(sizes, gains);
  // Divide, filter and multiply one part at a time, so that the part stays in the cache.
  const Block inner = history()->inner(window);
  const std::size_t max_frames = preferred_block_frames(window.channels, device().limits());
  for (std::size_t first = 0; first < result.frames(); first += max_frames) {
    const std::size_t count = std::min(max_frames, result.frames() - first);
    const Block level = sizes.first(count), part = result.part(first, count);
    divide_.run(inner.part(first, count), level, gains.after(first));
    filter_across(level, part);
    multiply_.run(part, part, gains.after(first));
  }
}

OptionTable<Destripe::Settings> destripe_options() {
  using Settings = Destripe::Settings;
  return {
      number("corner", &Settings::corner, {0, 1},
             "Corner frequency of the high-pass across channels, as a fraction of the spatial Nyquist "
             "frequency. Patterns with a period of more than 2 / corner channels are removed"),
      number("order", &Settings::order, {1, 8},
             "Order of the Butterworth high-pass, which is applied up and down the shank"),
      number("padding", &Settings::padding, {0, limits::channels},
             "Number of channels that are mirrored at each end of a shank, to pad it for the filter"),
      number("window", &Settings::window_s, {0, 1e6},
             "Window of the automatic gain control, in seconds. Each channel is divided by its absolute "
             "value, smoothed with a Hann window of this length, and multiplied by it again after the "
             "filter. 0 turns this off"),
      number("epsilon", &Settings::epsilon, {1e-30, 1e30},
             "Smallest value by which the automatic gain control divides a channel, in the signal's unit"),
  };
}

Stage<Destripe> describe_destripe() {
  return {{.name = "dspdestripe",
           .title = "Spatial high-pass",
           .summary = "Removes stripes that many channels share, by a high-pass across the usable electrodes "
                      "of each shank, with automatic gain control. This is IBL's k-filter",
           .ports = {.reads_faults = true},
           .examples = {{"window=0.002 corner=0.2"}}},
          destripe_options()};
}

const Registration<describe_destripe> destripe_registration;

}  // namespace
}  // namespace dsp
