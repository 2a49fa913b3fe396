#include "gst/base/writing/default_gain.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/device/transfers.h"

namespace dsp::gst {

void make_room_for_offsets(ChannelTable& physical, const ChannelTable& arriving, SampleFormat format) {
  const double range = traits(format).full_scale();
  for (std::size_t index = 0; index < physical.size(); ++index) {
    const double counts = std::abs(arriving.at(index).offset / arriving.at(index).gain);
    if (counts <= range / 2 && std::abs(counts - std::round(counts)) > 1e-6)
      physical[index].resolution *= (range + counts) / (range - 1);
  }
}

DefaultGain::DefaultGain(const OpContext& context, SampleFormat format)
    : stream_(context.stream),
      logger_(context.logger),
      format_(format),
      rate_(context.input.rate),
      is_live_(context.is_live),
      has_resolution_(std::ranges::all_of(context.input.table,
                                          [](const Channel& channel) {
                                            return channel.resolution != 0 ||
                                                   channel.kind == ChannelKind::digital;
                                          })),
      enough_counts_(has_resolution_ ? 0.5 : std::min(50.0, traits(format).full_scale() / 16)) {}

std::string DefaultGain::remedy() const {
  return fmt::format("set gain to at least the largest magnitude divided by {}, or write floats",
                     traits(format_).full_scale() - 1);
}

void DefaultGain::on_clipping(const std::string& words) const {
  if (is_live_ && has_resolution_ && rate_.seconds(frames_) > 1) return logger_.warn_of_loss(words);
  fail(ErrorCode::settings, "the signal does not fit {} with the default gain: {}; {}", traits(format_).name,
       words, remedy());
}

// One artefact, or one large channel, says nothing about the rest.
void DefaultGain::count_coarse(const Block& block, const ChannelTable& stored) {
  constexpr double few_counts = 4;
  const std::vector<float> samples = download(stream_, block.first(divide_up(block.frames(), 16)).samples);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const Channel& channel = stored[index % stored.size()];
    if (!channel.is_electrode()) continue;
    const double counts = std::abs(samples[index] / channel.gain);
    ++examined_;
    coarse_ += counts < few_counts && std::abs(counts - std::round(counts)) > counts / 100 ? 1 : 0;
  }
}

void DefaultGain::watch(const Block& block, const ChannelTable& stored) {
  frames_ += static_cast<std::int64_t>(block.frames());
  if (!has_resolution_) count_coarse(block, stored);
  if (peak_counts_ > enough_counts_) return;
  const std::vector<float> samples = download(stream_, block.samples);
  for (std::size_t index = 0; index < samples.size() && peak_counts_ <= enough_counts_; ++index) {
    const Channel& channel = stored[index % stored.size()];
    if (channel.kind == ChannelKind::digital) continue;
    const double counts = std::abs(samples[index] / channel.gain);
    peak_ = std::max<double>(peak_, std::abs(samples[index]));
    peak_counts_ = std::max(peak_counts_, counts);
    error_counts_ = std::max(error_counts_, std::abs(counts - std::round(counts)));
  }
}

void DefaultGain::finish() const {
  if (peak_counts_ > enough_counts_ && 3 * coarse_ > 2 * examined_) {
    fail(ErrorCode::settings,
         "most of the signal is lost in rounding to {} with the default gain, being under 4 counts; {}",
         traits(format_).name, remedy());
  }
  if (peak_counts_ > enough_counts_ || error_counts_ <= peak_counts_ / 100) return;
  fail(ErrorCode::settings,
       "the signal is lost in rounding to {} with the default gain: its largest magnitude, {:.3g}, is {:.3g} "
       "counts; {}",
       traits(format_).name, peak_, peak_counts_, remedy());
}

}  // namespace dsp::gst
