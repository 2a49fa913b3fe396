#include "core/io/formats/stored_table.h"

#include <algorithm>
#include <cmath>

#include "core/io/file/byte_codec.h"

namespace dsp {
namespace {

constexpr std::uint32_t table_version = 2;

/// Encodes or decodes one channel, depending on `codec`. The channels follow a header of version, sample
/// format and channel count.
void transcribe(auto& codec, auto& channel, std::uint32_t version = table_version) {
  codec(channel.name);
  codec(channel.kind);
  codec(channel.gain);
  codec(channel.offset);
  codec(channel.unit);
  codec(channel.position);
  codec(channel.group);
  codec(channel.delay_s);
  codec(channel.usable);
  codec(channel.resolution);
  codec(channel.adc_slot);
  codec(channel.is_outside);
  if (version < 2) return;
  codec(channel.adc_limit);
  codec(channel.median_size);
  codec(channel.is_whitened);
}

}  // namespace

void StoredTable::check() const {
  check_channel_count(std::ssize(channels), limits::derived_channels);
  if (std::ranges::count(sample_formats, format) == 0) {
    fail(ErrorCode::format, "the channel table is for the unknown sample format {}",
         static_cast<int>(format));
  }
  for (std::size_t index = 0; index < channels.size(); ++index) {
    const Channel& channel = channels[index];
    if (channel.kind < ChannelKind::electrode || channel.kind > ChannelKind::digital) {
      fail(ErrorCode::format, "channel {} of the table is of the unknown kind {}", index,
           static_cast<int>(channel.kind));
    }
    const auto [x, y, z] = channel.position.value_or(Position{});
    for (const double number : {channel.gain, channel.offset, channel.delay_s, channel.resolution, x, y, z}) {
      if (!std::isfinite(number)) {
        fail(ErrorCode::format,
             "channel {} of the table has a gain, offset, position or delay of {}; give finite numbers",
             index, number);
      }
    }
  }
}

std::string encode_table(SampleFormat format, const ChannelTable& channels) {
  Encoder encode;
  encode(table_version);
  encode(format);
  encode(static_cast<std::uint32_t>(channels.size()));
  for (const Channel& channel : channels) transcribe(encode, channel);
  return std::move(encode.bytes);
}

StoredTable decode_table(std::span<const std::byte> bytes) {
  Decoder decode{"the channel table", bytes};
  const auto version = decode.next<std::uint32_t>();
  if (version < 1 || version > table_version) {
    fail(ErrorCode::format,
         "the channel table is of version {}, and this plugin reads up to version {}; update it", version,
         table_version);
  }
  StoredTable table{decode.next<SampleFormat>()};
  const auto count = decode.next<std::uint32_t>();
  check_channel_count(count, limits::derived_channels);
  while (table.channels.size() < count) transcribe(decode, table.channels.emplace_back(), version);
  table.check();
  return table;
}

}  // namespace dsp
