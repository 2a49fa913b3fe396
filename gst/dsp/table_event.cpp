#include "gst/dsp/table_event.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace dsp::gst {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char* event_name = "dsp-channel-table";
constexpr const char* bytes_field = "table";
constexpr std::uint32_t version = 1;

/// The layout of one channel, for both directions. Before the channels stand the version, the sample format
/// and their count. Enumerations and lengths take four bytes, and a truth value one.
void transcribe(auto& codec, auto& channel) {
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
}

struct Encoder {
  std::string bytes;

  template <class Plain>
  void operator()(const Plain& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const std::string& text) {
    (*this)(static_cast<std::uint32_t>(text.size()));
    bytes += text;
  }
  template <class Plain>
  void operator()(const std::optional<Plain>& value) {
    (*this)(value.has_value());
    if (value) (*this)(*value);
  }
};

struct Decoder {
  std::span<const std::byte> rest;

  const char* take(std::size_t count) {
    if (count > rest.size()) fail(Fault::format, "the channel table is cut short; send a whole one");
    return reinterpret_cast<const char*>(std::exchange(rest, rest.subspan(count)).data());
  }
  template <class Plain>
  Plain next() {
    Plain value{};
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  template <class Plain>
  void operator()(Plain& value) {
    value = next<Plain>();
  }
  void operator()(bool& value) { value = next<std::uint8_t>() != 0; }
  void operator()(std::string& text) {
    const auto size = next<std::uint32_t>();
    text.assign(take(size), size);
  }
  template <class Plain>
  void operator()(std::optional<Plain>& value) {
    if (next<std::uint8_t>() != 0) value = next<Plain>();
  }
};

}  // namespace

void StoredTable::check() const {
  check_channel_count(std::ssize(channels), limits::derived_channels);
  if (std::ranges::count(sample_formats, format) == 0) {
    fail(Fault::format, "the channel table is for the unknown sample format {}", static_cast<int>(format));
  }
  for (std::size_t index = 0; index < channels.size(); ++index) {
    const Channel& channel = channels[index];
    if (channel.kind < ChannelKind::electrode || channel.kind > ChannelKind::digital) {
      fail(Fault::format, "channel {} of the table is of the unknown kind {}", index,
           static_cast<int>(channel.kind));
    }
    const auto [x, y, z] = channel.position.value_or(Position{});
    for (const double number : {channel.gain, channel.offset, channel.delay_s, channel.resolution, x, y, z}) {
      if (!std::isfinite(number)) {
        fail(Fault::format,
             "channel {} of the table has a gain, offset, position or delay of {}; give finite numbers",
             index, number);
      }
    }
  }
}

Owned<GstEvent> new_table_event(SampleFormat format, const ChannelTable& channels) {
  Encoder encode;
  encode(version);
  encode(format);
  encode(static_cast<std::uint32_t>(channels.size()));
  for (const Channel& channel : channels) transcribe(encode, channel);
  const auto bytes = own(gst_buffer_new_memdup(encode.bytes.data(), encode.bytes.size()));
  return own(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
      gst_structure_new(event_name, bytes_field, GST_TYPE_BUFFER, bytes.get(), nullptr)));
}

bool is_table_event(GstEvent* event) { return gst_event_has_name(event, event_name); }

StoredTable parse_table_event(GstEvent* event) {
  const GValue* bytes = gst_structure_get_value(gst_event_get_structure(event), bytes_field);
  if (!bytes || !GST_VALUE_HOLDS_BUFFER(bytes) || !gst_value_get_buffer(bytes)) {
    fail(Fault::format,
         "the channel table's event holds no table; make it with gst_dsp_channel_table_to_event");
  }
  const Mapped mapped(gst_value_get_buffer(bytes));
  Decoder decode{mapped.bytes()};
  if (const auto found = decode.next<std::uint32_t>(); found != version) {
    fail(Fault::format, "the channel table is of version {}, and this plugin reads version {}; update it",
         found, version);
  }
  StoredTable table{decode.next<SampleFormat>()};
  const auto count = decode.next<std::uint32_t>();
  check_channel_count(count, limits::derived_channels);
  table.channels.resize(count);
  for (Channel& channel : table.channels) transcribe(decode, channel);
  table.check();
  return table;
}

}  // namespace dsp::gst
