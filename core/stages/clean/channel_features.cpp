#include "core/stages/clean/channel_features.h"

#include <numeric>

#include "core/device/transfers.h"
#include "core/engine/frame_queue.h"
#include "core/engine/launch_line.h"

namespace dsp {
namespace {

class Collected final : public Output {
 public:
  Collected(Stream& stream, Op& op, Block block) : frames_(stream, op.output().channels()) {
    block.first_frame = 0;
    op.process(block, *this);
    op.drain(Ending::end_of_stream, *this);
  }
  void put(Block block) override { frames_.append(block); }
  void put(Events /*events*/) override {}
  [[nodiscard]] Block all() const { return frames_.all(); }

 private:
  FrameQueue frames_;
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
      reference_(make_op("dspreference", context_)),
      highpass_(make_op(highpass_line(context.input.rate), context_)),
      spectra_(make_op(spectrum_line(context.input.rate), context_)),
      reducer_(context.stream),
      variances_(context.stream, each_alone(context.input.channels())) {}

std::vector<double> FeatureMeter::slopes_of(const Block& piece) {
  const Collected residuals(context_.stream, *reference_, piece);
  const Block medians{Buffer<float>(context_.stream.device(), piece.samples.size()), piece.channels};
  Pointwise(context_, kernels::pointwise_subtract, piece.channels).run(piece, medians, residuals.all());
  // With x = m + r, cov(x, m) = (var(x) + var(m) - var(r)) / 2.
  std::array<std::vector<double>, 3> variances;
  for (std::size_t which = 0; const Block& block : {piece, medians, residuals.all()}) {
    variances_.measure(block);
    for (std::uint32_t channel = 0; channel < piece.channels; ++channel)
      variances.at(which).push_back(variances_(channel, channel));
    ++which;
  }
  std::vector<double> slopes;
  for (std::size_t channel = 0; const double common : variances[1]) {
    slopes.push_back(common > 0 ? (variances[0][channel] + common - variances[2][channel]) / (2 * common)
                                : 0);
    ++channel;
  }
  return slopes;
}

ChannelFeatures FeatureMeter::measure(const Block& piece) {
  Stream& stream = context_.stream;
  variances_.measure(piece);
  std::vector<Pointwise::Line> lines;
  while (lines.size() < piece.channels) lines.push_back({variances_.mean(lines.size())});
  centring_.set(lines);
  const Block centred{Buffer<float>(stream.device(), piece.samples.size()), piece.channels};
  centring_.run(piece, centred);
  ChannelFeatures features{slopes_of(centred), slopes_of(Collected(stream, *highpass_, centred).all())};

  const Block each = Collected(stream, *spectra_, centred).all(),
              average{Buffer<float>(stream.device(), each.channels), each.channels};
  reducer_.measure(each, each.frames(), each.frames(), kernels::reduce_mean, average);
  const std::vector<float> densities = download(stream, average.samples);
  const auto bins = static_cast<std::ptrdiff_t>(each.channels / piece.channels);
  for (auto first = densities.begin(); first != densities.end(); first += bins)
    features.densities.push_back(std::reduce(first, first + bins, 0.0) / static_cast<double>(bins));
  return features;
}

}  // namespace dsp
