// Reads Blackrock's NEV files, of the specifications 2.1 to 3.0. After the headers come packets of one size,
// each with a timestamp and an id: 0 for a digital or serial word, an electrode's number for a spike, and
// high numbers for comments and other things.
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/file/binary_reader.h"
#include "core/io/file/byte_codec.h"
#include "core/io/file/utf16.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace {

constexpr std::uint16_t nev_comment_id = 0xFFFF, nev_last_electrode = 0x7FFF;

struct NevPacket {
  double time_s;
  std::uint16_t id;
  /// What follows the id.
  Decoder body;

  [[nodiscard]] bool is_spike() const { return id != 0 && id <= nev_last_electrode; }
};

struct NevElectrode {
  std::string name;
  double uv_per_count = 1;
  bool has_16_bits = false;
};

class NevFile {
 public:
  explicit NevFile(const std::filesystem::path& path) : file("", path) {
    BinaryReader reader(file);
    const std::string mark = reader.bytes(8);
    stamp_bytes_ = reader.next<std::array<std::uint8_t, 2>>()[0] >= 3 ? 8 : 4;
    all_have_16_bits = (reader.next<std::uint16_t>() & 1) != 0;
    const auto [header_bytes, packet_bytes, ticks] = reader.next<std::array<std::uint32_t, 3>>();
    if ((mark != "NEURALEV" && mark != "BREVENTS") || packet_bytes < stamp_bytes_ + 8 ||
        packet_bytes > 65536 || ticks == 0 || header_bytes > file.size())
      fail(ErrorCode::format, "{} is not a NEV file of Blackrock, or its header is damaged", file.label());
    header_bytes_ = header_bytes;
    packet_bytes_ = packet_bytes;
    ticks_hz_ = ticks;
    reader.position = 332;
    for (auto count = reader.next<std::uint32_t>(); count > 0; --count) {
      const std::string kind = reader.bytes(8);
      BinaryReader entry(file, std::exchange(reader.position, reader.position + 24));
      if (kind != "NEUEVLBL" && kind != "NEUEVWAV") continue;
      NevElectrode& electrode = electrodes[entry.next<std::uint16_t>()];
      if (kind == "NEUEVLBL") {
        electrode.name = utf8(code_points(trimmed(entry.text(16))));
      } else {
        const auto fields = entry.next<std::array<std::uint16_t, 6>>();
        electrode.uv_per_count = nev_uv_per_count(fields[1]);
        electrode.has_16_bits = fields[5] >> 8 == 2;
      }
    }
  }

  [[nodiscard]] bool is_cut() const { return (file.size() - header_bytes_) % packet_bytes_ != 0; }

  /// Also gives `visit` the number of times that the clock has been reset.
  void for_each_packet(const std::function<void(NevPacket, std::size_t resets)>& visit) const {
    constexpr std::uint64_t piece_bytes = 1 << 20;
    std::size_t resets = 0;
    double latest_s = 0;
    for (BinaryReader reader(file, header_bytes_); reader.left() >= packet_bytes_;) {
      const std::string piece =
          reader.bytes(std::min(reader.left(), piece_bytes) / packet_bytes_ * packet_bytes_);
      for (std::size_t start = 0; start < piece.size(); start += packet_bytes_) {
        Decoder body{"a packet", bytes_in(piece).subspan(start, packet_bytes_)};
        const std::uint64_t stamp =
            stamp_bytes_ == 8 ? body.next<std::uint64_t>() : body.next<std::uint32_t>();
        // This marks the rest of a packet that was too long.
        if (stamp_bytes_ == 4 && stamp == UINT32_MAX) continue;
        const auto id = body.next<std::uint16_t>();
        const NevPacket packet{static_cast<double>(stamp) / ticks_hz_, id, body};
        if (id <= nev_last_electrode || (id == nev_comment_id && stamp == 0)) {
          // Packets are only roughly in order, but a reset goes back to 0.
          if (packet.time_s < std::min(latest_s / 2, latest_s - 0.05)) ++resets;
          latest_s = packet.time_s;
        }
        visit(packet, resets);
      }
    }
  }

  InputFile file;
  std::map<std::uint16_t, NevElectrode> electrodes;
  bool all_have_16_bits;

 private:
  std::uint64_t header_bytes_, packet_bytes_, stamp_bytes_;
  double ticks_hz_;
};

/// Which packets go with the chosen signal: those after this many resets of the clock. Nothing if none do.
std::optional<std::size_t> resets_before_signal(const EventInput& input, const NevFile& nev) {
  std::vector<double> ends_s(1);
  nev.for_each_packet([&](const NevPacket& packet, std::size_t resets) {
    ends_s.resize(resets + 1);
    if (packet.id <= nev_last_electrode) ends_s.back() = packet.time_s;
  });
  const std::size_t mark = input.stream_name.rfind("part");
  const std::size_t part = mark == std::string::npos ? 1 : trailing_number(input.stream_name).value_or(0);
  if (!input.signal) {
    if ((mark == std::string::npos && ends_s.size() > 1) || part < 1 || part > ends_s.size())
      fail(ErrorCode::settings, "the clock of {} starts {} times; set stream-name to one of part1 to part{}",
           nev.file.label(), ends_s.size(), ends_s.size());
    return part - 1;
  }
  const std::filesystem::path& place =
      std::ranges::find(input.streams, input.stream_name, &FoundStream::name)->place;
  if (std::ranges::count(input.streams, place, &FoundStream::place) == std::ssize(ends_s)) return part - 1;
  // A part without events leaves no trace. Then they are of the only part that is long enough.
  std::vector<std::string> long_enough;
  for (const FoundStream& stream : input.streams) {
    if (stream.place != place) continue;
    const auto signal = stream.open({}, {});
    if (signal->metadata() &&
        signal->metadata()->time_s(signal->frames(), signal->signal().rate) + 0.05 >= ends_s[0])
      long_enough.push_back(stream.name);
  }
  if (ends_s.size() > 1 || long_enough.size() != 1)
    fail(ErrorCode::format,
         "{} shows {} resets of the clock, which do not match those of {}; to read the events without their "
         "signal, "
         "copy the file to a folder of its own",
         nev.file.label(), ends_s.size() - 1, place.string());
  return long_enough[0] == input.stream_name ? std::optional<std::size_t>(0) : std::nullopt;
}

std::string nev_comment(Decoder body) {
  const bool is_utf16 = body.next<std::uint8_t>() == 1;
  // A flag and a colour.
  body.take(5);
  const std::size_t size = body.rest.size();
  const std::string_view text(body.take(size), size);
  return is_utf16 ? text_of_utf16(text) : std::string(text.substr(0, text.find('\0')));
}

using PacketVisitor = std::function<void(NevPacket)>;
using PacketLoop = std::function<void(const PacketVisitor&)>;

RecordedEvents nev_markers(const EventInput& input, const PacketLoop& for_each_packet) {
  MarkerLists lists;
  const std::int32_t digital = lists.channel_of("digital"), serial = lists.channel_of("serial"),
                     comments = lists.channel_of("comments");
  std::size_t spikes = 0, others = 0;
  for_each_packet([&](NevPacket packet) {
    const std::int64_t frame = input.frame_at(packet.time_s);
    if (packet.id == nev_comment_id)
      return lists.markers.push_back({frame, comments, 1, no_code, 0, nev_comment(packet.body)});
    const auto [reason, word] = packet.body.next<std::array<std::uint16_t, 2>>();
    // Bit 0 says that an input has changed, and bit 7 that it is the serial one.
    if (packet.id == 0 && (reason & 0x81) != 0)
      return lists.markers.push_back({frame, (reason & 0x80) != 0 ? serial : digital, 1, word});
    ++(packet.is_spike() ? spikes : others);
  });
  if (spikes > 0)
    input.logger.inform(
        fmt::format("{} also has {} spikes; set select=spikes to read them", input.label, spikes));
  if (others > 0)
    input.logger.inform(
        fmt::format("{} has {} packets of other kinds, such as video or settings, which are not read",
                    input.label, others));
  return input.pack(std::move(lists));
}

/// A spike's amplitude is the sample of its waveform that is furthest from 0. Each class of each electrode is
/// a unit.
RecordedEvents nev_spikes(const EventInput& input, NevFile& nev, const PacketLoop& for_each_packet) {
  RecordedEvents recorded = input.pack({});
  std::vector<Event>& spikes = recorded.events.records;
  std::vector<std::uint8_t> classes;
  std::map<std::pair<std::int32_t, std::uint8_t>, std::int32_t> units;
  for_each_packet([&](NevPacket packet) {
    if (!packet.is_spike()) return;
    const NevElectrode& electrode = nev.electrodes[packet.id];
    const bool has_16_bits = nev.all_have_16_bits || electrode.has_16_bits;
    units[{packet.id - 1, classes.emplace_back(packet.body.next<std::array<std::uint8_t, 2>>()[0])}];
    int peak = 0;
    while (packet.body.rest.size() >= (has_16_bits ? 2 : 1)) {
      const int count = has_16_bits ? packet.body.next<std::int16_t>() : packet.body.next<std::int8_t>();
      if (std::abs(count) > std::abs(peak)) peak = count;
    }
    spikes.push_back(
        {input.frame_at(packet.time_s), packet.id - 1, static_cast<float>(peak * electrode.uv_per_count)});
  });
  for (std::int32_t next = 0; auto& [key, unit] : units) unit = next++;
  for (std::size_t index = 0; index < spikes.size(); ++index) {
    const std::array<std::int32_t, 2> more{units[{spikes[index].channel, classes[index]}], classes[index]};
    std::ranges::copy(std::as_bytes(std::span(more)), std::back_inserter(recorded.events.more));
  }
  recorded.kind = {fmt::format("{},unit:<i4,unit_class:<i4", event_fields), units.size()};
  recorded.signal.table.clear();
  for (int id = 1; id <= (units.empty() ? 1 : units.rbegin()->first.first + 1); ++id) {
    const std::string& name = nev.electrodes[id].name;
    recorded.signal.table.push_back({.name = name.empty() ? fmt::format("chan{}", id) : name, .unit = "uV"});
  }
  return recorded;
}

}  // namespace

std::vector<FoundStream> signals_of_blackrock(const std::filesystem::path& file) {
  if (extension_of(file) != ".nev") return find_blackrock(file);
  std::vector<FoundStream> streams;
  for (int group = 1; group <= 9; ++group) {
    if (const std::filesystem::path nsx = sibling(file, fmt::format(".ns{}", group)); exists_at(nsx))
      std::ranges::move(find_blackrock(nsx), std::back_inserter(streams));
  }
  return streams;
}

RecordedEvents read_blackrock_events(const EventInput& input) {
  const std::filesystem::path path =
      extension_of(input.file) == ".nev" ? input.file : sibling(input.file, ".nev");
  if (!exists_at(path))
    throw NoEvents(ErrorCode::not_found,
                   fmt::format("{} has its events in {}, which does not exist", input.label, path.string()));
  NevFile nev(path);
  if (nev.is_cut()) input.logger.warn_of_loss(fmt::format("{} ends within a packet", nev.file.label()));
  const std::optional<std::size_t> wanted = resets_before_signal(input, nev);
  std::size_t elsewhere = 0;
  // A clock by PTP counts from 1970, so without a signal the first packet is frame 0.
  std::optional<double> start_s;
  const PacketLoop for_each_packet = [&](const PacketVisitor& visit) {
    nev.for_each_packet([&](NevPacket packet, std::size_t resets) {
      if (!start_s) start_s = !input.signal && packet.time_s > 1e6 ? packet.time_s : 0;
      packet.time_s -= *start_s;
      resets == wanted ? visit(packet) : static_cast<void>(++elsewhere);
    });
  };
  RecordedEvents recorded = input.query.select == nev_spikes_choice ? nev_spikes(input, nev, for_each_packet)
                                                                    : nev_markers(input, for_each_packet);
  if (!input.signal) recorded.metadata = std::make_shared<Metadata>(Metadata{start_s});
  if (elsewhere > 0)
    input.logger.inform(fmt::format("{} has {} more packets in other parts, which stream-name chooses",
                                    nev.file.label(), elsewhere));
  return recorded;
}

}  // namespace dsp
