// gst-dsp-info: prints the streams of a recording with their rates, lengths and channel tables.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/sidecar.h"
#include "core/io/open_recording.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

constexpr std::string_view info_usage = R"(usage: gst-dsp-info [--json] PATH [PROPERTY=VALUE...]
       gst-dsp-info [--json] --latency "LINE" [PATH] [PROPERTY=VALUE...]

Prints the streams of a recording as dspfilesrc would read them: rate, length and channel table. PATH is a data
file, a header (even without its data) or a folder.

  --json          print JSON
  --latency       print instead the look-ahead, window and group delay of each stage of LINE, such as
                  "dspiir highpass=300 ! dspdetect", in a live stream. The signal is that of PATH or of the line's
                  source. Without a file, it has 384 channels at 30000 Hz unless you set channels and rate
  PROPERTY=VALUE  as for dspfilesrc: stream-name, probe-file, and for a file that does not state them channels,
                  rate, format, layout, gain, zero and header-bytes
)";

struct Request {
  bool is_json = false, wants_help = false;
  std::filesystem::path location;
  OpenOptions options{.needs_data = false};
};

void set_property(std::string_view argument, OpenOptions& options) {
  const std::string_view name = argument.substr(0, argument.find('='));
  const std::string_view value = argument.substr(std::min(name.size() + 1, argument.size()));
  const auto require = [&]<class Value>(std::optional<Value> parsed, std::string_view wanted = "a number") {
    if (!parsed) fail(ErrorCode::settings, "{} must be {}", argument, wanted);
    return *parsed;
  };
  if (name == "stream-name") {
    options.stream_name = value;
  } else if (name == "probe-file") {
    options.probe_file = value;
  } else if (name == "channels") {
    options.channels = require(parse_number<std::int32_t>(value), "a whole number");
  } else if (name == "header-bytes") {
    options.header_bytes = require(parse_number<std::int64_t>(value), "a whole number");
  } else if (name == "rate") {
    options.rate_hz = require(parse_number<double>(value));
  } else if (name == "gain") {
    options.gain = require(parse_number<double>(value));
  } else if (name == "zero") {
    options.zero = require(parse_number<double>(value));
  } else if (name == "format") {
    options.format = require(sample_format_named(value), "a sample format such as S16LE");
  } else if (argument == "layout=interleaved" || argument == "layout=non-interleaved") {
    options.layout = value == "interleaved" ? SampleLayout::interleaved : SampleLayout::planar;
  } else {
    fail(ErrorCode::settings, "{} is not among the options and properties\n\n{}", argument, info_usage);
  }
}

Request parse_request(Arguments arguments) {
  Request request;
  for (const std::string_view argument : arguments) {
    if (argument == "--json") {
      request.is_json = true;
    } else if (argument == "--help" || argument == "-h") {
      request.wants_help = true;
    } else if (request.location.empty() && !argument.starts_with("--")) {
      request.location = argument;
    } else {
      set_property(argument, request.options);
    }
  }
  if (request.location.empty() && !request.wants_help)
    fail(ErrorCode::settings, "PATH is missing\n\n{}", info_usage);
  return request;
}

JsonObject stream_as_json(const std::string& name, const Recording& recording) {
  JsonList channels;
  for (const Channel& channel : recording.signal().table) channels.emplace_back(channel_members(channel));
  return {{"name", name},
          {"rate", recording.signal().rate.hz()},
          {"frames", recording.recorded_frames()},
          {"channels", channels}};
}

std::string stream_as_text(const std::string& name, const Recording& recording) {
  const Signal& signal = recording.signal();
  std::string text = fmt::format("{}{}{} channels of {} at {} Hz, {} frames ({:.9g} s)\n", printable(name),
                                 name.empty() ? "" : ": ", signal.channels(), traits(recording.format()).name,
                                 signal.rate.hz(), recording.recorded_frames(),
                                 signal.rate.seconds(recording.recorded_frames()));
  if (const std::vector<FrameSpan> runs = recording.runs();
      runs.size() > 1 || (runs.size() == 1 && runs[0].first > 0)) {
    for (const FrameSpan run : runs) {
      text += fmt::format("  recorded from {:.9g} s to {:.9g} s\n", signal.rate.seconds(run.first),
                          signal.rate.seconds(run.end));
    }
  }
  constexpr std::string_view row =
      "{:>7}  {:<16}  {:<9}  {:>13}  {:>11}  {:<4}  {:>8}  {:>8}  {:>5}  {:>10}  {}\n";
  text += fmt::format(row, "channel", "name", "kind", "gain", "offset", "unit", "x (um)", "y (um)", "group",
                      "delay (us)", "usable");
  const auto shown = [](double number) { return fmt::format("{:.7g}", number); };
  for (std::size_t index = 0; const Channel& channel : signal.table) {
    text += fmt::format(row, index++, printable(channel.name), kind_name(channel.kind), shown(channel.gain),
                        shown(channel.offset), printable(channel.unit),
                        channel.position ? shown(channel.position->x_um) : "-",
                        channel.position ? shown(channel.position->y_um) : "-",
                        channel.group ? std::to_string(*channel.group) : "-", shown(channel.delay_s * 1e6),
                        channel.usable ? "yes" : "no");
  }
  return text;
}

void complain(const std::string& words) { fmt::print(stderr, "gst-dsp-info: {}\n", words); }

/// Prints each stream that can be opened, and an error for each other. Returns whether all could be opened.
bool describe(const Request& request) {
  std::vector<FoundStream> streams = find_streams(request.location);
  if (const std::string& name = request.options.stream_name; !name.empty()) {
    streams = {choose_stream(streams, request.location, name)};
  }
  JsonList objects;
  std::vector<std::string> texts;
  for (const FoundStream& stream : streams) {
    try {
      const auto recording = open_stream(stream, request.options, {complain, complain});
      if (request.is_json) {
        objects.emplace_back(stream_as_json(stream.name, *recording));
      } else {
        texts.push_back(stream_as_text(stream.name, *recording));
      }
    } catch (const Error& error) {
      complain(error.what());
    }
  }
  const std::size_t opened = objects.size() + texts.size();
  if (opened == 0) return false;
  if (request.is_json) {
    fmt::print("{}", JsonValue(JsonObject{{"streams", objects}}).document());
  } else {
    fmt::print("{}", fmt::join(texts, "\n"));
  }
  return opened == streams.size();
}

}  // namespace

int info(Arguments arguments) {
  try {
    std::vector<std::string> words(arguments.begin(), arguments.end());
    if (std::erase(words, "--latency") > 0) {
      const bool is_json = std::erase(words, "--json") > 0;
      if (words.empty() || words[0].starts_with('-'))
        fail(ErrorCode::settings, "LINE is missing\n\n{}", info_usage);
      print_latency(words[0], std::span(words).subspan(1), is_json);
      return 0;
    }
    const Request request = parse_request(arguments);
    if (!request.wants_help) return describe(request) ? 0 : 1;
    fmt::print("{}", info_usage);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gst-dsp-info: %s\n", error.what());
    return 1;
  }
  return 0;
}

}  // namespace dsp::programs
