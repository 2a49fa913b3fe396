#include "core/engine/downloader.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {
namespace {

Signal stored_signal(Signal signal, const Storage& settings) {
  if (settings.gain != 0 && !std::isnormal(static_cast<float>(1 / settings.gain))) {
    fail(ErrorCode::settings, "gain={} is beyond float32", settings.gain);
  }
  const SampleTraits& sample = traits(settings.format);
  for (Channel& channel : signal.table) {
    if (channel.kind == ChannelKind::digital) continue;
    const bool keeps_resolution = !sample.is_float && channel.resolution != 0;
    channel.gain = settings.gain != 0 ? settings.gain
                   : keeps_resolution ? channel.resolution
                                      : 1 / sample.full_scale();
    channel.offset = sample.is_signed ? 0 : -sample.natural_zero() * channel.gain;
  }
  return signal;
}

std::vector<float> storing_scales(const ChannelTable& table, const SampleTraits& sample) {
  const double range = sample.full_scale();
  return per_channel_constants(4, table.size(), [&](std::size_t row, std::size_t index) {
    // A digital word keeps its bits, even if a signed format then reads them as a negative number.
    if (table[index].kind == ChannelKind::digital)
      return std::array{1.0, 0.0, 0.0, std::min(2 * range, 0x1p31)}.at(row);
    const double zero = sample.natural_zero();
    return std::array{1 / table[index].gain, zero, zero - range, zero + range}.at(row);
  });
}

}  // namespace

Downloader::Downloader(const OpContext& context, const Storage& settings)
    : device_(context.stream.device().shared_from_this()),
      stream_(context.stream),
      settings_(settings),
      output_(stored_signal(context.input, settings)),
      from_float_(*device_, kernels::from_float),
      scales_(upload(stream_, storing_scales(output_.table, traits(settings.format)))),
      clipped_(context,
               fmt::format("were clipped to the range of {}; a larger gain avoids that{}",
                           traits(settings.format).name,
                           std::ranges::count(output_.table, ChannelKind::digital, &Channel::kind) > 0
                               ? ", but a digital word with more bits needs a wider format"
                               : "")),
      converted_(*device_),
      downloaded_(*device_, Space::host) {}

Bytes Downloader::process(const Block& block) {
  const bool is_unchanged =
      settings_.format == SampleFormat::f32 && (settings_.gain == 0 || settings_.gain == 1);
  Bytes stored = is_unchanged ? block.samples.as<std::byte>() : convert(block);
  if (stored.is_host_visible()) return stored;
  Bytes downloaded = downloaded_.take<std::byte>(stored.size());
  stream_.copy(stored, downloaded);
  stream_.flush();
  return downloaded;
}

Bytes Downloader::convert(const Block& block) {
  const SampleTraits& sample = traits(settings_.format);
  const std::size_t count = block.samples.size();
  Bytes stored = converted_.take<std::byte>(count * sample.bytes);
  Launch launch(stream_);
  launch.run(from_float_,
             {.x = launch.in(block.samples),
              .y = launch.out(stored),
              .scales = launch.in(scales_),
              .clipped = launch.out(clipped_.counter()),
              .count = word(count),
              .channels = word(block.channels),
              .sample_bytes = word(sample.bytes),
              .is_float = sample.is_float},
             Grid::per_element(count, kernels::from_float_run).costing(10));
  if (!sample.is_float) clipped_.poll();
  return stored;
}

}  // namespace dsp
