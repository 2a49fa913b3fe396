#include "core/io/formats/xdf/contents.h"

#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/file/binary_reader.h"
#include "core/io/file/xml.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/xdf/channels.h"

namespace dsp::xdf {
namespace {

constexpr std::uint16_t header_tag = 2, samples_tag = 3, offset_tag = 4;

/// A byte that gives the size of the number, and the number. Nothing if `bytes` do not begin with one.
std::optional<std::uint64_t> take_count(std::string_view& bytes) {
  const std::size_t size = bytes.empty() ? 0 : static_cast<std::uint8_t>(bytes[0]);
  if ((size != 1 && size != 4 && size != 8) || bytes.size() <= size) return {};
  std::uint64_t count = 0;
  std::memcpy(&count, &bytes[1], size);
  bytes.remove_prefix(1 + size);
  return count;
}

StreamContents described_by(std::string_view xml, const std::string& label) {
  const pugi::xml_document document = parse_xml(xml, label);
  const pugi::xml_node info = document.child("info");
  StreamContents stream{info.child_value("name"), info.child_value("channel_format"),
                        number_in_cell(info.child_value("nominal_srate")).value_or(0)};
  stream.type = info.child_value("type");
  const std::size_t channels = info.child("channel_count").text().as_uint();
  if (channels == 0) return {};
  checked_channels(label, channels);
  for (const pugi::xml_node entry : info.child("desc").child("channels").children("channel")) {
    stream.table.push_back(channel_from(stream.table.size(), [&](const char* parent, const char* name) {
      return (parent ? entry.child(parent) : entry).child_value(name);
    }));
  }
  stream.has_wrong_list = !stream.table.empty() && stream.table.size() != channels;
  if (stream.table.size() != channels) stream.table = audio_table(channels, SampleFormat::f32);
  return stream;
}

/// The recorder writes a chunk of these bytes every few seconds, so that a reader can go on after damage.
/// Gives the position after the next, or else the file's end.
std::uint64_t after_boundary(const InputFile& file, std::uint64_t start) {
  constexpr std::string_view boundary = "\x43\xA5\x46\xDC\xCB\xF5\x41\x0F\xB3\x0E\xD5\x46\x73\x83\xCB\xE4";
  constexpr std::uint64_t step = 4096;
  for (; start < file.size(); start += step) {
    const std::string piece =
        BinaryReader(file, start).bytes(std::min(file.size() - start, step + boundary.size()));
    if (const std::size_t found = piece.find(boundary); found != std::string::npos)
      return start + found + boundary.size();
  }
  return file.size();
}

}  // namespace

Contents::Contents(const InputFile& file) {
  constexpr std::size_t max_streams = 256;
  BinaryReader reader(file);
  if (reader.bytes(4) != "XDF:") fail(ErrorCode::format, "{} is not an XDF file", file.label());
  while (reader.left() > 0) {
    const std::uint64_t start = reader.position;
    const std::string head = BinaryReader(reader).bytes(std::min<std::uint64_t>(reader.left(), 9));
    std::string_view rest = head;
    const std::optional<std::uint64_t> size = take_count(rest);
    reader.position += head.size() - rest.size();
    if (!size || *size < 2 || *size > reader.left()) {
      reader.position = after_boundary(file, start);
      lost_bytes += reader.position - start;
      continue;
    }
    const std::uint64_t end = reader.position + *size;
    const auto tag = reader.next<std::uint16_t>();
    if (tag >= header_tag && tag <= offset_tag && *size >= 6) {
      const auto number = reader.next<std::uint32_t>();
      if (tag == header_tag)
        streams.try_emplace(number, described_by(reader.bytes(end - reader.position), file.label()));
      if (streams.size() > max_streams)
        fail(ErrorCode::format, "{} has more than the limit of {} streams", file.label(), max_streams);
      const auto stream = streams.find(number);
      if (stream != streams.end() && tag == samples_tag)
        stream->second.chunks.push_back({reader.position, end - reader.position});
      if (stream != streams.end() && tag == offset_tag && *size >= 22)
        stream->second.offsets.push_back({reader.next<double>(), reader.next<double>(), end});
    }
    reader.position = end;
  }
}

std::optional<NpyType> StreamContents::number_type() const {
  return NpyType::named(format == "double64" ? "float64" : format);
}

void Contents::warn_if_cut(const InputFile& file, const Logger& logger) const {
  if (lost_bytes > 0 && !logger.expects_growth)
    logger.warn_of_loss(
        fmt::format("{} is cut short or damaged; {} of its bytes are not read", file.label(), lost_bytes));
}

std::string Contents::name_of(std::uint32_t number) const {
  const std::string& name = streams.at(number).name;
  const bool is_shared =
      std::ranges::count(streams, name, [](const auto& entry) { return entry.second.name; }) > 1;
  return utf8(code_points(is_shared ? fmt::format("{}.{}", name, number) : name));
}

std::optional<std::string_view> take_text(std::string_view& values) {
  const std::optional<std::uint64_t> size = take_count(values);
  if (!size || *size > values.size()) return {};
  return std::exchange(values, values.substr(*size)).substr(0, *size);
}

void for_each_frame(const InputFile& file, const StreamContents& stream, SampleChunk chunk,
                    const std::function<void(std::optional<double>, std::string_view)>& visit) {
  const auto check = [&](bool holds) {
    if (!holds) fail(ErrorCode::format, "{} has a damaged chunk at byte {}", file.label(), chunk.position);
  };
  const std::size_t frame_bytes = stream.table.size() * stream.number_type().value_or(NpyType{}).bytes;
  const std::string bytes = BinaryReader(file, chunk.position).bytes(chunk.bytes);
  std::string_view rest = bytes;
  const std::optional<std::uint64_t> frames = take_count(rest);
  check(frames.has_value());
  for (std::uint64_t frame = 0; frame < frames; ++frame) {
    check(!rest.empty());
    const std::size_t start = rest[0] == 0 ? 1 : 9;
    check(rest.size() >= start);
    std::optional<double> time_s;
    if (start > 1) std::memcpy(&time_s.emplace(), &rest[1], sizeof(double));
    rest.remove_prefix(start);
    std::string_view after = rest;
    for (std::size_t channel = 0; stream.holds_text() && channel < stream.table.size(); ++channel)
      check(take_text(after).has_value());
    const std::size_t size = stream.holds_text() ? rest.size() - after.size() : frame_bytes;
    check(rest.size() >= size);
    visit(time_s, rest.substr(0, size));
    rest.remove_prefix(size);
  }
}

}  // namespace dsp::xdf
