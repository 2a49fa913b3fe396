// dspdownload: copies a signal to host memory in a chosen sample format. The runner does that work, so the op
// itself passes blocks through. It refuses a signal that the default gain would mostly clip.
#include <cmath>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Download final : public Op {
 public:
  using Settings = Storage;

  Download(const OpContext& context, const Settings& settings);
  void process(const Block& block, Output& output) override;

 private:
  /// The channels whose full scale is 1, since neither the user nor the source gave a gain.
  std::vector<std::size_t> unscaled_;
  /// Of their samples, until enough have been seen.
  std::size_t seen_ = 0, clipped_ = 0;
};

Download::Download(const OpContext& context, const Settings& settings) : Op(context) {
  if (settings.gain != 0 || traits(settings.format).is_float) return;
  for (std::size_t index = 0; const Channel& channel : input().table) {
    if (channel.kind != ChannelKind::digital && channel.resolution == 0) unscaled_.push_back(index);
    ++index;
  }
}

void Download::process(const Block& block, Output& output) {
  constexpr std::size_t examined_frames = 256;
  if (const std::size_t wanted = examined_frames * unscaled_.size(); seen_ < wanted) {
    const Block start = block.first(std::min(block.frames(), (wanted - seen_) / unscaled_.size()));
    const std::vector<float> samples = download(stream(), start.samples);
    for (std::size_t first = 0; first < samples.size(); first += block.channels) {
      for (const std::size_t channel : unscaled_) clipped_ += std::abs(samples[first + channel]) > 1 ? 1 : 0;
      seen_ += unscaled_.size();
    }
    if (2 * clipped_ > wanted) {
      fail(ErrorCode::settings,
           "the source has no gain, so the integers' full scale is 1, and most samples are beyond that; set "
           "gain "
           "to the size of one count");
    }
  }
  output.put(block);
}

OptionTable<Download::Settings> download_options() {
  using Settings = Download::Settings;
  return {
      choice("format", &Settings::format, sample_format_choices(),
             "Sample type of the output. For integer types, values are rounded to the "
             "nearest integer and clipped"),
      stored_gain_option<Settings>(),
  };
}

Stage<Download> describe_download() {
  return {{.name = "dspdownload",
           .title = "Signal downloader",
           .category = StageSummary::Category::converter,
           .summary = "Copies the signal to the computer's main memory, in the sample type that you choose",
           .usage = "format=S16LE",
           .ports = {.output = Port::stored_signal}},
          download_options()};
}

const Registration<describe_download> download_registration;

}  // namespace
}  // namespace dsp
