// Reads EDF, EDF+ and BDF: a header of fixed-width text fields, then records that hold a block of each
// signal. Signals with the same number of samples per record form one stream.

#include <array>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/edf/signal_types.h"
#include "core/io/formats/edf/triggers.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/planar_file.h"
#include "core/io/layouts/segments.h"

namespace dsp {
namespace {

struct EdfSignal {
  /// With the header's own unit and scale.
  Channel channel;
  std::int64_t samples = 0;
  /// Where the signal starts within a record.
  std::uint64_t start = 0;
  bool has_no_range = false;
};

struct EdfHeader {
  SampleFormat format = SampleFormat::s16;
  std::uint64_t bytes = 0, record_bytes = 0;
  double record_s = 0, claimed_records = 0;
  /// Whether there may be pauses between records, whose times are then in the annotations.
  bool has_gaps = false;
  std::optional<EdfSignal> annotations;
  /// Keyed by samples per record.
  std::map<std::int64_t, std::vector<EdfSignal>, std::greater<>> streams;
};

std::string edf_text(const InputFile& file, std::uint64_t position, std::size_t bytes) {
  if (position + bytes > file.size()) {
    fail(ErrorCode::format, "{} has {} bytes, too few for its EDF header", file.label(), file.size());
  }
  std::string text(bytes, '\0');
  file.read(position, std::as_writable_bytes(std::span(text)));
  std::ranges::replace(text, '\0', ' ');
  return text;
}

double edf_number(std::string_view field, std::string_view meaning, const std::string& label) {
  // Some recorders write a decimal comma. No field has a thousands separator, so this is unambiguous.
  std::string text(trimmed(field));
  std::ranges::replace(text, ',', '.');
  const auto number = parse_number<double>(text);
  if (!number)
    fail(ErrorCode::format, "{} has {} for {}, which is no number", label, json_string(text), meaning);
  return *number;
}

/// Parses one signal's header. `fields` holds the first field of all signals, then the second, and so on.
EdfSignal edf_signal(std::string_view fields, std::size_t index, SampleFormat format,
                     const std::string& label) {
  const std::size_t count = fields.size() / 256;
  const auto field = [&](std::size_t start, std::size_t size) {
    return trimmed(fields.substr(start * count + index * size, size));
  };
  const auto number = [&](std::size_t start, std::string_view meaning) {
    return edf_number(field(start, 8), fmt::format("the {} of signal {}", meaning, index + 1), label);
  };
  const std::string_view name = field(0, 16), unit = field(96, 8);
  const double samples = number(216, "samples in a record");
  if (samples < 0 || samples != std::floor(samples) || samples >= 1e8) {
    fail(ErrorCode::format, "{} has {} samples in a record of signal {}", label, samples, index + 1);
  }
  EdfSignal signal{{std::string(name), edf_kind(name, unit)}, static_cast<std::int64_t>(samples)};
  Channel& channel = signal.channel;
  // BioSemi's status word is stored as it is, whatever range the header gives.
  const bool is_word = channel.kind == ChannelKind::digital;
  if ((is_word && format == SampleFormat::s24) || name.ends_with("DF Annotations")) return signal;

  const double minimum = number(104, "physical minimum"), min_count = number(120, "digital minimum"),
               max_count = number(128, "digital maximum");
  const double gain = (number(112, "physical maximum") - minimum) / (max_count - min_count);
  channel.unit = unit;
  signal.has_no_range = !std::isnormal(gain);
  if (signal.has_no_range) return signal;
  channel.gain = gain;
  channel.offset = minimum - min_count * gain;
  if (min_count < 0 && -min_count < traits(format).full_scale() &&
      (max_count == -min_count - 1 || max_count == -min_count))
    channel.adc_limit = static_cast<std::int32_t>(-min_count);
  return signal;
}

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

void find_electrodes_if_none(EdfHeader& header) {
  std::vector<Channel*> analog;
  for (auto& [samples, signals] : header.streams) {
    for (EdfSignal& signal : signals) {
      if (signal.channel.is_electrode()) return;
      if (signal.channel.kind == ChannelKind::analog) analog.push_back(&signal.channel);
    }
  }
  for (Channel* channel : analog) {
    if (is_electrode_when_alone(channel->name, channel->unit)) channel->kind = ChannelKind::electrode;
  }
}

EdfHeader read_edf_header(const InputFile& file) {
  const std::string start = edf_text(file, 0, 256);
  const std::string& label = file.label();
  const bool is_bdf = start.starts_with(
      "\xFF"
      "BIOSEMI");
  if (!is_bdf && trimmed(start.substr(0, 8)) != "0")
    fail(ErrorCode::format, "{} is not an EDF or BDF file", label);
  const double count = edf_number(start.substr(252, 4), "the number of signals", label);
  if (count < 1 || count > 9999 ||
      edf_number(start.substr(184, 8), "the header's size", label) != 256 * (count + 1)) {
    fail(ErrorCode::format, "{} has a header of {} bytes for {} signals; it is damaged", label,
         trimmed(start.substr(184, 8)), count);
  }
  const std::string fields = edf_text(file, 256, 256 * static_cast<std::size_t>(count));
  EdfHeader header{.format = is_bdf ? SampleFormat::s24 : SampleFormat::s16,
                   .bytes = 256 + fields.size(),
                   .record_s = edf_number(start.substr(244, 8), "a record's duration", label),
                   .claimed_records = edf_number(start.substr(236, 8), "the number of records", label),
                   .has_gaps = start.substr(193, 4) == "DF+D"};
  for (std::size_t index = 0; index < fields.size() / 256; ++index) {
    EdfSignal signal = edf_signal(fields, index, header.format, label);
    signal.start = header.record_bytes;
    header.record_bytes += signal.samples * traits(header.format).bytes;
    if (signal.channel.name.ends_with("DF Annotations")) {
      if (!header.annotations) header.annotations = signal;
    } else if (signal.samples > 0) {
      header.streams[signal.samples].push_back(signal);
    }
  }
  if (header.streams.empty()) fail(ErrorCode::format, "{} holds no signal, only annotations", label);
  if (header.record_s <= 0) fail(ErrorCode::format, "{} has records of {} s", label, header.record_s);
  find_electrodes_if_none(header);
  return header;
}

/// Finds the segments of a file with pauses. Each record's annotations begin with its start time, such as
/// "+12.5", followed by the byte 20.
std::vector<StoredSegment> edf_segments(const InputFile& file, const EdfHeader& header,
                                        const Records& records, Rate rate) {
  if (!header.annotations)
    fail(ErrorCode::format, "{} is EDF+D, but lacks the times of its records", file.label());
  std::vector<StoredSegment> segments;
  double first_s = 0;
  for (std::int64_t record = 0; record < records.count; ++record) {
    const std::string text = edf_text(file, header.bytes + record * records.bytes + header.annotations->start,
                                      std::min<std::int64_t>(2 * header.annotations->samples, 40));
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
