#include "core/stages/clean/channel_features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/device/transfers.h"
#include "core/engine/launch_line.h"

namespace dsp {
namespace {

class Collected final : public Output {
 public:
  Collected(Op& op, Block block, FrameQueue& frames) : frames_(frames) {
    frames_.clear();
    block.first_frame = 0;
    op.process(block, *this);
    op.drain(Ending::end_of_stream, *this);
  }
  void put(Block block) override { frames_.append(block); }
  void put(Events /*events*/) override {}
  [[nodiscard]] Block all() const { return frames_.all(); }

 private:
  FrameQueue& frames_;
};

/// Treats digital channels as analog, because dspspectrum would drop them and so shift the channel indices.
OpContext for_features(const OpContext& context) {
  OpContext quiet{context.stream, context.input};
  for (Channel& channel : quiet.input.table) {
    channel.usable = true;
    if (!channel.is_electrode()) channel.kind = ChannelKind::analog;
  }
  return quiet;
}

std::string highpass_line(Rate rate) {
  return fmt::format("dspiir highpass={} order=3 zero-phase=true",
                     rate.hz() > 2600 ? 300 : std::min(1.0, rate.hz() / 4));
}

std::string spectrum_line(Rate rate) {
  const double window_s = rate.seconds(FeatureMeter::fewest_frames);
  return fmt::format("dspspectrum window={} hop={} min-frequency={}", window_s, window_s / 2,
                     0.4 * rate.hz());
}

}  // namespace

FeatureMeter::FeatureMeter(const OpContext& context)
    : context_(for_features(context)),
      centring_(context_, kernels::pointwise_same, context.input.channels()),
      subtract_(context_, kernels::pointwise_subtract, context.input.channels()),
      reference_(make_op("dspreference", context_)),
      highpass_(make_op(highpass_line(context.input.rate), context_)),
      spectra_(make_op(spectrum_line(context.input.rate), context_)),
      residuals_(context.stream, context.input.channels()),
      highpassed_(context.stream, context.input.channels()),
      densities_(context.stream, spectra_->output().channels()),
      reducer_(context.stream),
      pieces_(context.stream.device()),
      rows_(context.stream.device()),
      is_flat_(context.input.channels()) {}

std::vector<float> FeatureMeter::reduced(const Block& block, std::uint32_t measure) {
  const Block row{rows_.take<float>(block.channels), block.channels};
  reducer_.measure(block, block.frames(), block.frames(), measure, row);
  return download(context_.stream, row.samples);
}

void FeatureMeter::leave_out_flat(const Block& piece) {
  const std::vector<float> deviations = reduced(piece, kernels::reduce_std);
  OpContext sound = context_;
  std::vector<bool> flat;
  for (std::size_t index = 0; Channel & channel : sound.input.table) {
    flat.push_back(channel.is_electrode() && is_flat(channel, deviations[index]));
    channel.usable = !flat[index++];
  }
  if (std::exchange(is_flat_, flat) != flat) reference_ = make_op("dspreference", sound);
}

FeatureMeter::Slopes FeatureMeter::slopes_of(const Block& piece) {
  const Block residuals = Collected(*reference_, piece, residuals_).all(),
              medians{pieces_.take<float>(piece.samples.size()), piece.channels};
  subtract_.run(piece, medians, residuals);
  const std::vector<float> of_piece = reduced(piece, kernels::reduce_std),
                           of_medians = reduced(medians, kernels::reduce_std),
                           of_residuals = reduced(residuals, kernels::reduce_std);
  Slopes slopes{std::vector<double>(piece.channels), std::vector<double>(piece.channels)};
  for (std::size_t channel = 0; channel < piece.channels; ++channel) {
    const double own = std::pow(of_piece[channel], 2), common = std::pow(of_medians[channel], 2);
    if (!(common > 0)) continue;
    // With x = m + r, cov(x, m) = (var(x) + var(m) - var(r)) / 2.
    const double slope = (own + common - std::pow(of_residuals[channel], 2)) / (2 * common);
    slopes.values[channel] = slope;
    slopes.errors[channel] =
        std::sqrt(std::max(own / common - slope * slope, 0.0) / static_cast<double>(piece.frames()));
  }
  return slopes;
}

ChannelFeatures FeatureMeter::measure(const Block& piece) {
  std::vector<Pointwise::Line> lines;
  for (const float mean : reduced(piece, kernels::reduce_mean)) lines.push_back({mean});
  centring_.set(lines);
  const Block centred{pieces_.take<float>(piece.samples.size()), piece.channels};
  centring_.run(piece, centred);
  leave_out_flat(centred);
  Slopes slopes = slopes_of(centred);
  ChannelFeatures features{
      .slopes = std::move(slopes.values),
      .highpassed_slopes = slopes_of(Collected(*highpass_, centred, highpassed_).all()).values,
      .slope_errors = std::move(slopes.errors),
      .is_flat = is_flat_};

  const Block each = Collected(*spectra_, centred, densities_).all();
  const std::vector<float> densities = reduced(each, kernels::reduce_mean);
  const auto bins = static_cast<std::ptrdiff_t>(each.channels / piece.channels);
  for (auto first = densities.begin(); first != densities.end(); first += bins)
    features.densities.push_back(std::reduce(first, first + bins, 0.0) / static_cast<double>(bins));
  return features;
}

}  // namespace dsp
