// Reads BrainVision recordings: a header, a file of plain samples, and markers, of which some tell of pauses.
#include <chrono>
#include <numbers>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/brainvision/sections.h"
#include "core/io/formats/edf/signal_types.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/planar_file.h"
#include "core/io/layouts/stored_clock.h"

namespace dsp {
namespace brainvision {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view common = "Common Infos", binary = "Binary Infos";

/// A radius of 1 means an ideal head.
std::optional<Position> position_of(const std::vector<std::string>& fields) {
  constexpr double head_um = 85e3, radians = std::numbers::pi / 180;
  const auto radius = parse_number<double>(fields[0]), theta = parse_number<double>(fields[1]),
             phi = parse_number<double>(fields[2]);
  if (!radius || !theta || !phi || *radius <= 0 || *radius > 1e4) return {};
  const double um = *radius == 1 ? head_um : 1e3 * *radius, out_um = um * std::sin(*theta * radians);
  return Position{out_um * std::cos(*phi * radians), out_um * std::sin(*phi * radians),
                  um * std::cos(*theta * radians)};
}

Channel channel_of(const Sections& header, std::size_t index) {
  const std::string key = fmt::format("Ch{}", index + 1);
  if (header.text("Channel Infos", key).empty())
    fail(ErrorCode::format, "{} lacks {}; it is cut short or damaged", header.label, key);
  const std::vector<std::string> fields = header.fields("Channel Infos", key, 4);
  const std::optional<double> resolution = fields[2].empty() ? 1 : parse_number<double>(fields[2]);
  if (!resolution || parse_number<int>(fields[3]))
    fail(ErrorCode::format, "{} has {}={:.60}, whose resolution is no number with a decimal point",
         header.label, key, header.text("Channel Infos", key));
  const std::string unit = fields[3].empty() ? "uV" : fields[3];
  Channel channel{fields[0].empty() ? std::to_string(index + 1) : fields[0], edf_kind(fields[0], unit),
                  *resolution, 0, unit};
  if (channel.kind == ChannelKind::digital) channel.kind = ChannelKind::analog;
  if (const auto microvolts = microvolts_in(unit)) {
    channel.gain *= channel.is_electrode() ? *microvolts : *microvolts / 1e6;
    channel.unit = channel.is_electrode() ? "uV" : "V";
  }
  if (channel.is_electrode()) channel.position = position_of(header.fields("Coordinates", key, 3));
  return channel;
}

SampleFormat format_of(const Sections& header) {
  const auto is = [&](std::string_view section, std::string_view key, std::string_view value) {
    return lower_case(header.text(section, key)) == value;
  };
  const std::string_view type = header.text(common, "DataType");
  if (!is(common, "DataFormat", "binary") || is(binary, "UseBigEndianOrder", "yes") ||
      !(type.empty() || is(common, "DataType", "timedomain")) ||
      header.number(binary, "SegmentHeaderSize", 0, 1e9, 0) != 0 ||
      header.number(binary, "ChannelOffset", 0, 1e9, 0) != 0)
    fail(ErrorCode::format,
         "{} does not describe a signal in plain little-endian samples; export it as binary, or read it with "
         "MNE and give the Raw to the Python package gstdsp",
         header.label);
  static const std::map<std::string, SampleFormat> formats{{"int_16", SampleFormat::s16},
                                                           {"uint_16", SampleFormat::u16},
                                                           {"int_32", SampleFormat::s32},
                                                           {"ieee_float_32", SampleFormat::f32}};
  const auto format = formats.find(lower_case(header.text(binary, "BinaryFormat")));
  if (format == formats.end())
    fail(ErrorCode::format, "{} has the unknown BinaryFormat={:.40}", header.label,
         header.text(binary, "BinaryFormat"));
  return format->second;
}

/// A date such as 20131113161403794232, in microseconds since 1970.
std::optional<std::int64_t> date_us(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != 20 || text.find_first_not_of("0123456789") != std::string_view::npos) return {};
  const auto part = [&](std::size_t first, std::size_t size) {
    return parse_number<int>(text.substr(first, size)).value_or(0);
  };
  const year_month_day date = year(part(0, 4)) / part(4, 2) / part(6, 2);
  if (!date.ok()) return {};
  return (sys_days(date).time_since_epoch() + hours(part(8, 2)) + minutes(part(10, 2)) +
          seconds(part(12, 2)) + microseconds(part(14, 6)))
      .count();
}

/// The recorder marks each new start as a "New Segment", with its date.
std::vector<StoredSegment> marked_segments(const fs::path& marker_file, const Recording& stored,
                                           const Logger& logger) {
  const Rate rate = stored.signal().rate;
  std::vector<StoredSegment> segments{{{0, stored.frames()}}};
  if (!exists_at(marker_file)) {
    logger.warn(fmt::format("{} is missing, so any pauses are unknown", marker_file.string()));
    return segments;
  }
  const Sections markers(InputFile("", marker_file));
  std::optional<std::int64_t> first_us;
  std::size_t undated = 0;
  for (const std::vector<std::string>& fields : markers.lines("Marker Infos", 6)) {
    const std::int64_t row = std::max<std::int64_t>(parse_number<std::int64_t>(fields[2]).value_or(0), 1) - 1;
    if (lower_case(fields[0]) != "new segment" || row >= stored.frames()) continue;
    const std::optional<std::int64_t> time_us = date_us(fields[5]);
    if (row == 0) first_us = time_us;
    StoredSegment& last = segments.back();
    if (row <= last.stored_frame) continue;
    const std::int64_t end = last.frames.first + row - last.stored_frame,
                       frame = time_us && first_us
                                   ? rate.frames(1e-6 * static_cast<double>(*time_us - *first_us))
                                   : -1;
    if (frame < end - 1 || frame > std::int64_t{1} << 48) {
      ++undated;
    } else if (frame > end) {
      last.frames.end = end;
      segments.push_back({{frame, frame + stored.frames() - row}, row});
    }
  }
  if (undated > 0)
    logger.warn(fmt::format(
        "{} marks {} new segments without a later date, so each is read as if it followed the one before",
        markers.label, undated));
  return segments;
}

std::unique_ptr<Recording> open_header(const fs::path& location, const OpenOptions& options,
                                       const Logger& logger) {
  const Sections header(InputFile("location", location));
  const SampleFormat format = format_of(header);
  Signal signal{Rate::from_hz(1e6 / header.number(common, "SamplingInterval", 1e-3, 1e12))};
  const auto channels =
      static_cast<std::size_t>(header.number(common, "NumberOfChannels", 1, limits::channels));
  for (std::size_t index = 0; index < channels; ++index) signal.table.push_back(channel_of(header, index));
  const auto claimed = static_cast<std::int64_t>(header.number(common, "DataPoints", 0, 1e15, 0));
  const fs::path data = companion(location, header, "DataFile", ".eeg");
  if (!options.needs_data && !exists_at(data)) return describe_absent(data, signal, format, claimed, logger);

  InputFile file("", data);
  const auto size = static_cast<double>(file.size());
  const auto offset = static_cast<std::uint64_t>(header.number(binary, "DataOffset", 0, size, 0));
  Interleaving layout{signal, format, offset};
  layout.data_bytes = file.size() - offset -
                      static_cast<std::uint64_t>(
                          header.number(binary, "TrailerSize", 0, size - static_cast<double>(offset), 0));
  const std::string orientation = lower_case(header.text(common, "DataOrientation"));
  std::unique_ptr<Recording> stored;
  if (orientation == "vectorized") {
    stored = open_planar(std::move(file), signal, format, offset,
                         claimed > 0 ? std::optional<std::uint64_t>(claimed) : std::nullopt);
  } else if (orientation.empty() || orientation == "multiplexed") {
    if (claimed > 0 && std::cmp_not_equal(claimed, *layout.data_bytes / layout.frame_bytes()))
      layout.disagreement = fmt::format("its header gives {} frames", claimed);
    stored = open_interleaved(std::move(file), std::move(layout), logger);
  } else {
    fail(ErrorCode::format, "{} has the unknown DataOrientation={:.40}", header.label, orientation);
  }
  if (header.text(common, "MarkerFile").empty()) return stored;
  const std::vector<StoredSegment> segments =
      marked_segments(companion(location, header, "MarkerFile", ".vmrk"), *stored, logger);
  return place_segments(std::move(stored), segments);
}

}  // namespace
}  // namespace brainvision

std::vector<FoundStream> find_brainvision(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension != ".vhdr" && extension != ".vmrk" && extension != ".eeg") return {};
  const std::filesystem::path header = extension == ".vhdr" ? location : sibling(location, ".vhdr");
  if (!exists_at(header)) return {};
  return {{"", header, {header}, std::bind_front(brainvision::open_header, header)}};
}

}  // namespace dsp
