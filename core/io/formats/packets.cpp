#include "core/io/formats/packets.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"
#include "core/io/events/event_layout.h"
#include "core/io/file/byte_codec.h"

namespace dsp {
namespace {

constexpr std::array<char, 4> packet_magic{'G', 'D', 'S', 'P'};
constexpr std::uint16_t packet_version = 1;
constexpr std::size_t packet_header_bytes = 40;
/// The largest frame index. It leaves headroom for sums, and for times in nanoseconds at usual rates.
constexpr std::int64_t packet_frame_limit = std::int64_t{1} << 53;

enum class PacketKind : std::uint16_t { description, data, end, history, faults };

std::uint32_t check_of(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void check_payload_size(std::size_t bytes) {
  if (bytes > limits::packet_bytes)
    fail(ErrorCode::format, "a packet of {} bytes is beyond the limit of {} MiB; send smaller blocks", bytes,
         limits::packet_bytes >> 20);
}

std::string packet(PacketKind kind, std::span<const std::byte> payload, std::uint32_t description_check = 0,
                   std::int64_t first_frame = 0, std::int64_t end_frame = 0) {
  check_payload_size(payload.size());
  Encoder encode;
  encode.bytes.reserve(packet_header_bytes + payload.size());
  encode(packet_magic);
  encode(packet_version);
  encode(kind);
  encode(static_cast<std::uint32_t>(payload.size()));
  encode(description_check);
  encode(first_frame);
  encode(end_frame);
  encode(check_of(payload));
  encode(check_of(bytes_in(encode.bytes)));
  encode.bytes.append(reinterpret_cast<const char*>(payload.data()), payload.size());
  return std::move(encode.bytes);
}

StreamDescription decode_description(std::span<const std::byte> bytes) {
  Decoder decode{"the description of the stream", bytes};
  const auto numerator = decode.next<std::int32_t>(), denominator = decode.next<std::int32_t>();
  StreamDescription description{{numerator, denominator}};
  decode(description.is_live);
  decode(description.events.fields);
  description.events.units = decode.next<std::uint32_t>();
  decode(description.wanted_start);
  decode(description.wanted_stop);
  for (auto count = decode.next<std::uint32_t>(); count > 0; --count)
    description.flat_channels.insert(decode.next<std::string>());
  description.table = decode_table(decode.rest);
  if (description.events.units > 0) check_channel_count(static_cast<std::int64_t>(description.events.units));
  const std::string& fields = description.events.fields;
  if (!fields.empty() && !fields.starts_with(event_fields))
    fail(ErrorCode::format, "the fields of the events do not begin with {}", event_fields);
  return description;
}

void encode_texts(Encoder& encode, const std::vector<std::string>& texts) {
  encode(static_cast<std::uint32_t>(texts.size()));
  for (const std::string& text : texts) encode(text);
}

std::vector<std::string> decode_texts(Decoder& decode) {
  std::vector<std::string> texts;
  for (auto count = decode.next<std::uint32_t>(); count > 0; --count)
    texts.push_back(decode.next<std::string>());
  return texts;
}

double checked_time(double seconds, const char* subject) {
  // Far beyond any recording, and small enough that its frames can be counted at any rate.
  constexpr double longest_s = 1e9;
  if (!std::isfinite(seconds)) fail(ErrorCode::format, "{} has a time of {} s", subject, seconds);
  return std::clamp(seconds, -longest_s, longest_s);
}

StreamHistory decode_history(std::span<const std::byte> bytes) {
  Decoder decode{"the history of the stream", bytes};
  StreamHistory history;
  decode(history.is_watched);
  history.latency_s = std::max(checked_time(decode.next<double>(), decode.subject), 0.0);
  history.settling_s = std::max(checked_time(decode.next<double>(), decode.subject), 0.0);
  decode(history.is_cut_short);
  Metadata& metadata = history.metadata;
  decode(metadata.start_s);
  if (metadata.start_s) checked_time(*metadata.start_s, decode.subject);
  decode(metadata.is_filtered);
  decode(metadata.has_integer_ids);
  metadata.ids = decode_texts(decode);
  metadata.names = decode_texts(decode);
  metadata.warnings = decode_texts(decode);
  for (auto count = decode.next<std::uint32_t>(); count > 0; --count) {
    const auto key = decode.next<std::string>(), value = decode.next<std::string>();
    // These become lines of a .meta file.
    if (std::ranges::count(lasting_spikeglx_keys, key) > 0 &&
        value.find_first_of("\r\n") == std::string::npos)
      metadata.spikeglx[key] = value;
  }
  for (auto count = decode.next<std::uint32_t>(); count > 0; --count)
    history.warnings.push_back({decode.next<std::string>(), decode.next<std::string>()});
  if (!decode.rest.empty()) {
    decode(history.changes);
    const auto numerator = decode.next<std::int32_t>(), denominator = decode.next<std::int32_t>();
    if (numerator != 0) history.source_rate = Rate(numerator, denominator);
  }
  const auto is_integer = [](const std::string& id) { return parse_number<std::int64_t>(id).has_value(); };
  metadata.has_integer_ids = metadata.has_integer_ids && std::ranges::all_of(metadata.ids, is_integer);
  return history;
}

/// A fault's kind is sent as its place here. A reader skips later kinds.
constexpr std::array sent_fault_kinds{
    Fault::Kind::flat_begins, Fault::Kind::flat_ends, Fault::Kind::still_flat, Fault::Kind::disturbance,
    Fault::Kind::restart,     Fault::Kind::swing,     Fault::Kind::bad,        Fault::Kind::outside,
    Fault::Kind::good,        Fault::Kind::rebuilt,   Fault::Kind::step,       Fault::Kind::crosstalk,
    Fault::Kind::bridged,     Fault::Kind::held,      Fault::Kind::gap,        Fault::Kind::blind,
    Fault::Kind::spoiled,     Fault::Kind::dead,      Fault::Kind::flat};

std::vector<Fault> decode_faults(std::span<const std::byte> bytes, std::size_t channels) {
  Decoder decode{"a list of faults", bytes};
  std::vector<Fault> faults;
  while (!decode.rest.empty()) {
    const auto kind = decode.next<std::uint32_t>();
    Fault fault{Fault::Kind::restart, decode.next<std::int32_t>()};
    fault.first_s = checked_time(decode.next<double>(), decode.subject);
    fault.last_s = checked_time(decode.next<double>(), decode.subject);
    decode(fault.is_certain);
    if (kind >= sent_fault_kinds.size()) continue;
    fault.kind = sent_fault_kinds[kind];
    if (fault.channel < (fault.may_be_on_all() ? Fault::all_channels : 0) ||
        std::cmp_greater_equal(fault.channel, channels))
      fail(ErrorCode::format, "a fault is on channel {}, but the stream has {}", fault.channel, channels);
    faults.push_back(fault);
  }
  return faults;
}

}  // namespace

std::size_t StreamDescription::row_bytes() const {
  return events.fields.empty() ? table.channels.size() * traits(table.format).bytes
                               : EventLayout(events.fields).record_bytes;
}

PacketWriter::PacketWriter(const StreamDescription& description) {
  Encoder encode;
  encode(description.rate.numerator());
  encode(description.rate.denominator());
  encode(description.is_live);
  encode(description.events.fields);
  encode(static_cast<std::uint32_t>(description.events.units));
  encode(description.wanted_start);
  encode(description.wanted_stop);
  encode(static_cast<std::uint32_t>(description.flat_channels.size()));
  for (const std::string& name : description.flat_channels) encode(name);
  encode.bytes += encode_table(description.table.format, description.table.channels);
  description_ = packet(PacketKind::description, bytes_in(encode.bytes));
  description_check_ = check_of(bytes_in(encode.bytes));
}

std::string PacketWriter::data(std::int64_t first_frame, std::int64_t end_frame,
                               std::span<const std::byte> rows) const {
  return packet(PacketKind::data, rows, description_check_, first_frame, end_frame);
}

std::string PacketWriter::faults(const std::vector<Fault>& list) const {
  Encoder encode;
  for (const Fault& fault : list) {
    encode(static_cast<std::uint32_t>(std::ranges::find(sent_fault_kinds, fault.kind) -
                                      sent_fault_kinds.begin()));
    encode(fault.channel);
    encode(fault.first_s);
    encode(fault.last_s);
    encode(fault.is_certain);
  }
  return packet(PacketKind::faults, bytes_in(encode.bytes), description_check_);
}

std::string PacketWriter::history(const StreamHistory& history) {
  Encoder encode;
  encode(history.is_watched);
  encode(history.latency_s);
  encode(history.settling_s);
  encode(history.is_cut_short);
  const Metadata& metadata = history.metadata;
  encode(metadata.start_s);
  encode(metadata.is_filtered);
  encode(metadata.has_integer_ids);
  encode_texts(encode, metadata.ids);
  // The names serve only to find each channel's id.
  encode_texts(encode, metadata.ids.empty() ? metadata.ids : metadata.names);
  encode_texts(encode, metadata.warnings);
  const auto encode_pairs = [&](const auto& pairs) {
    encode(static_cast<std::uint32_t>(pairs.size()));
    for (const auto& [first, second] : pairs) {
      encode(first);
      encode(second);
    }
  };
  encode_pairs(metadata.spikeglx);
  encode_pairs(history.warnings);
  encode(history.changes);
  encode(history.source_rate ? history.source_rate->numerator() : 0);
  encode(history.source_rate.value_or(Rate()).denominator());
  return packet(PacketKind::history, bytes_in(encode.bytes));
}

std::string PacketWriter::end() { return packet(PacketKind::end, {}); }

struct PacketReader::Header {
  std::uint16_t kind;
  std::uint32_t payload_bytes, description_check;
  std::int64_t first_frame, end_frame;
  std::uint32_t payload_check;
};

PacketReader::Header PacketReader::parse_header(std::span<const std::byte> bytes) {
  Decoder decode{"a packet", bytes};
  if (decode.next<std::array<char, 4>>() != packet_magic)
    fail(ErrorCode::format,
         "these bytes are no packet of dsppay; the stream is damaged, or of something else");
  const auto version = decode.next<std::uint16_t>();
  const Header header{decode.next<std::uint16_t>(), decode.next<std::uint32_t>(),
                      decode.next<std::uint32_t>(), decode.next<std::int64_t>(),
                      decode.next<std::int64_t>(),  decode.next<std::uint32_t>()};
  if (decode.next<std::uint32_t>() != check_of(bytes.first(packet_header_bytes - 4)))
    fail(ErrorCode::format, "the header of a packet is damaged");
  if (version != packet_version)
    fail(ErrorCode::format, "the packets are of version {}, and this plugin reads version {}; update it",
         version, packet_version);
  check_payload_size(header.payload_bytes);
  return header;
}

void PacketReader::read(std::span<const std::byte> bytes, Receiver& receiver) {
  unread_.insert(unread_.end(), bytes.begin(), bytes.end());
  std::span<const std::byte> rest = unread_;
  while (rest.size() >= packet_header_bytes) {
    const Header header = parse_header(rest);
    if (rest.size() - packet_header_bytes < header.payload_bytes) break;
    const auto payload = rest.subspan(packet_header_bytes, header.payload_bytes);
    if (check_of(payload) != header.payload_check)
      fail(ErrorCode::format, "the content of a packet is damaged");
    deliver(header, payload, receiver);
    rest = rest.subspan(packet_header_bytes + payload.size());
  }
  unread_.erase(unread_.begin(), unread_.end() - std::ssize(rest));
}

// Unknown kinds of packet are skipped, so that later versions can add some.
void PacketReader::deliver(const Header& header, std::span<const std::byte> payload, Receiver& receiver) {
  const PacketKind kind{header.kind};
  const bool is_described = description_ && header.description_check == description_check_;
  if (kind == PacketKind::end) {
    receiver.end();
  } else if (kind == PacketKind::description) {
    if (description_ && header.payload_check == description_check_) return;
    description_ = decode_description(payload);
    description_check_ = header.payload_check;
    row_bytes_ = description_->row_bytes();
    receiver.describe(*description_);
  } else if (kind == PacketKind::history) {
    if (std::exchange(history_check_, header.payload_check) != header.payload_check)
      receiver.recount(decode_history(payload));
  } else if (kind == PacketKind::faults && is_described) {
    receiver.note(decode_faults(payload, description_->table.channels.size()));
  } else if (kind == PacketKind::data && is_described) {
    check_rows(header, payload);
    receiver.receive(header.first_frame, header.end_frame, payload);
  }
}

void PacketReader::check_rows(const Header& header, std::span<const std::byte> rows) const {
  const auto refuse = [&] {
    fail(ErrorCode::format, "a packet of {} bytes does not hold the frames {} to {} that it claims",
         rows.size(), header.first_frame, header.end_frame);
  };
  if (header.first_frame < 0 || header.end_frame < header.first_frame ||
      header.end_frame > packet_frame_limit || rows.size() % row_bytes_ != 0)
    refuse();
  if (description_->events.fields.empty()) {
    if (std::cmp_not_equal(rows.size() / row_bytes_, header.end_frame - header.first_frame)) refuse();
    return;
  }
  std::int64_t earliest = header.first_frame;
  for (std::size_t start = 0; start < rows.size(); start += row_bytes_) {
    const auto event = Decoder{"an event", rows.subspan(start)}.next<Event>();
    if (event.frame < earliest || event.frame >= header.end_frame || event.channel < 0 ||
        event.channel >= std::ssize(description_->table.channels))
      refuse();
    earliest = event.frame;
  }
}

}  // namespace dsp
