#include "core/io/formats/edf/header.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/json.h"
#include "core/io/formats/edf/signal_types.h"

namespace dsp {
namespace {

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

}  // namespace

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
      header.annotations.push_back(signal);
    } else if (signal.samples > 0) {
      header.streams[signal.samples].push_back(signal);
    }
  }
  if (header.record_s <= 0 && !header.streams.empty())
    fail(ErrorCode::format, "{} has records of {} s", label, header.record_s);
  find_electrodes_if_none(header);
  return header;
}

}  // namespace dsp
