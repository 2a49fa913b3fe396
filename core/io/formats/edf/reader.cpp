// Reads the signals of EDF, EDF+ and BDF. Those with the same number of samples per record form one stream.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/edf/header.h"
#include "core/io/formats/edf/triggers.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/planar_file.h"
#include "core/io/layouts/segments.h"

namespace dsp {
namespace {

/// Electrodes are in µV, and other voltages in V.
Channel in_usual_units(const EdfSignal& signal) {
  Channel channel = signal.channel;
  if (channel.kind == ChannelKind::digital) return {channel.name, channel.kind};
  channel.usable = !signal.has_no_range;
  const auto microvolts = microvolts_in(channel.unit);
  if (!microvolts) return channel;
  channel.unit = channel.is_electrode() ? "uV" : "V";
  if (signal.has_no_range) return channel;
  const double scale = channel.is_electrode() ? *microvolts : *microvolts / 1e6;
  channel.gain *= scale;
  channel.offset *= scale;
  return channel;
}

/// Finds the segments of a file with pauses. Each record's annotations begin with its start time, such as
/// "+12.5", followed by the byte 20.
std::vector<StoredSegment> edf_segments(const InputFile& file, const EdfHeader& header,
                                        const Records& records, Rate rate) {
  if (header.annotations.empty())
    fail(ErrorCode::format, "{} is EDF+D, but lacks the times of its records", file.label());
  std::vector<StoredSegment> segments;
  double first_s = 0;
  for (std::int64_t record = 0; record < records.count; ++record) {
    const std::string text =
        edf_text(file, header.bytes + record * records.bytes + header.annotations[0].start,
                 std::min<std::int64_t>(2 * header.annotations[0].samples, 40));
    const double time_s = edf_number(text.substr(0, text.find('\x14')), "a record's time", file.label());
    if (record == 0) first_s = time_s;
    const std::int64_t first = rate.frames(time_s - first_s);
    const std::int64_t end = segments.empty() ? 0 : segments.back().frames.end;
    // Times are rounded, so one frame of difference is a gap only if it also lasts more than a millisecond.
    constexpr double rounding_s = 0.001;
    if (first < end - 1)
      fail(ErrorCode::format, "{} goes back in time in record {}", file.label(), record + 1);
    if (segments.empty() || first > end + 1 ||
        (first > end && time_s - first_s - rate.seconds(end) > rounding_s))
      segments.push_back({{first, first}, record * records.frames});
    segments.back().frames.end += records.frames;
  }
  return segments;
}

std::unique_ptr<Recording> open_edf(const std::filesystem::path& location,
                                    const std::shared_ptr<const EdfHeader>& header, std::int64_t samples,
                                    const OpenOptions& /*options*/, const Logger& logger) {
  InputFile file("location", location);
  const std::uint64_t present = file.size() - std::min(header->bytes, file.size());
  Records records{header->bytes, static_cast<std::int64_t>(present / header->record_bytes),
                  header->record_bytes, samples};
  const bool is_whole =
      static_cast<double>(records.count) == header->claimed_records && present % records.bytes == 0;
  if (!is_whole && !logger.expects_growth) {
    logger.warn_of_loss(
        fmt::format("{}: its header gives {} records, and {:.6g} are there; reading {} whole records",
                    file.label(), header->claimed_records,
                    static_cast<double>(present) / static_cast<double>(records.bytes), records.count));
  }
  Signal signal{Rate::from_hz(static_cast<double>(samples) / header->record_s), {}};
  std::vector<ScaledTrigger> triggers;
  for (const EdfSignal& each : header->streams.at(samples)) {
    if (each.channel.kind == ChannelKind::digital) {
      triggers.push_back({signal.channels(), each.channel.gain, each.channel.offset});
    } else if (each.has_no_range) {
      logger.warn(fmt::format("{}: {} has an empty range, so it is in counts and not usable", file.label(),
                              each.channel.name));
    }
    signal.table.push_back(in_usual_units(each));
    records.starts.push_back(each.start);
  }
  const std::vector<StoredSegment> segments =
      header->has_gaps ? edf_segments(file, *header, records, signal.rate)
                       : std::vector<StoredSegment>{{{0, records.count * records.frames}}};
  auto stored = open_records(std::move(file), signal, header->format, records);
  return place_segments(decode_triggers(std::move(stored), std::move(triggers)), segments);
}

}  // namespace

std::vector<FoundStream> find_edf(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension != ".edf" && extension != ".bdf") return {};
  const auto header = std::make_shared<const EdfHeader>(read_edf_header({"location", location}));
  if (header->streams.empty())
    fail(ErrorCode::format, "{} holds no signal, only annotations; read it with dspeventsrc",
         file_label("location", location));
  std::vector<FoundStream> streams;
  for (const auto& [samples, signals] : header->streams) {
    streams.push_back({fmt::format("{:.9g}Hz", static_cast<double>(samples) / header->record_s),
                       location,
                       {location},
                       std::bind_front(open_edf, location, header, samples)});
  }
  return streams;
}

}  // namespace dsp
