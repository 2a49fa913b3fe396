// gst-dsp-info: finds the streams, the events and the histories that a path holds, and prints them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/read_events.h"
#include "core/io/formats/sidecar.h"
#include "core/io/history/history.h"
#include "core/io/open_recording.h"
#include "core/run/listing/sections.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

constexpr std::string_view info_usage = R"(usage: gst-dsp-info [--json] PATH [PROPERTY=VALUE...]
       gst-dsp-info [--json] --latency "LINE" [PATH] [PROPERTY=VALUE...]

Prints the streams of a recording as dspfilesrc would read them: rate, length and channel table. PATH is a data
file, a header (even without its data) or a folder. It counts the events of a recording or of an event
file, by list, code and text. For an output of gst-dsp, it prints each step that led to it, back to the raw files.

  --json          print JSON
  --latency       print instead the look-ahead, window and group delay of each stage of LINE, such as
                  "dspiir highpass=300 ! dspdetect", in a live stream. The signal is that of PATH or of the line's
                  source. Without a file, it has 384 channels at 30000 Hz unless you set channels and rate
  PROPERTY=VALUE  as for dspfilesrc: stream-name, gates, triggers, probe-file, and for a file that does not state
                  them channels, rate, format, layout, gain, zero and header-bytes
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
  } else if (name == "gates") {
    options.gates = value;
  } else if (name == "triggers") {
    options.triggers = value;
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

/// A message may quote a file's text, and may have several lines.
void complain(const std::string& words) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(words, '\n'))
    lines.push_back(printable({line.begin(), line.end()}));
  fmt::print(stderr, "gst-dsp-info: {}\n", fmt::join(lines, "\n"));
}

/// All that is to be printed, in both forms.
struct Listing {
  JsonList streams, events, histories;
  std::vector<std::string> texts;
  std::set<std::filesystem::path> traced;

  void add(JsonList& list, Section section) {
    list.emplace_back(section.json);
    texts.push_back(std::move(section.text));
  }

  void add_history(const std::filesystem::path& file) {
    const std::filesystem::path path = whole_output(file);
    if (!traced.insert(path).second) return;
    const auto [steps, note] = read_history(path);
    if (!note.empty()) complain(fmt::format("{}: {}", path.string(), note));
    if (!steps.empty()) add(histories, history_section(path, steps));
  }

  void print(bool is_json) const {
    if (texts.empty()) return;
    if (is_json) {
      fmt::print("{}",
                 JsonValue(JsonObject{{"streams", streams}, {"events", events}, {"histories", histories}})
                     .document());
    } else {
      fmt::print("{}", fmt::join(texts, "\n"));
    }
  }
};

void list_events_of(const FoundStream& stream, const Request& request, Listing& listing) {
  const RecordedEvents recorded = read_events(
      {.location = request.location, .stream_name = stream.name, .select = "all"}, {.warn = complain});
  if (!recorded.events.records.empty())
    listing.add(listing.events, events_section(stream.files.at(0), recorded));
}

/// Adds each stream that can be opened, and prints an error for each other. Returns whether all could be.
bool list_streams(const Request& request, Listing& listing) {
  // The search of a folder is repeated for the events of each of its streams.
  constexpr std::size_t max_streams_with_events = 64;
  std::vector<FoundStream> streams = find_streams(request.location);
  if (const std::string& name = request.options.stream_name; !name.empty()) {
    streams = {choose_stream(streams, request.location, name)};
  }
  std::map<std::filesystem::path, const FoundStream*> opened;
  for (const FoundStream& stream : streams) {
    try {
      listing.add(listing.streams,
                  stream_section(stream.name, *open_stream(stream, request.options, {complain, complain})));
      listing.add_history(stream.files.at(0));
      opened.emplace(stream.files.at(0), &stream);
    } catch (const Error& error) {
      complain(error.what());
    }
  }
  if (listing.events.empty() && opened.size() <= max_streams_with_events) {
    for (const auto& [file, stream] : opened) {
      try {
        list_events_of(*stream, request, listing);
      } catch (const NoEvents&) {
        continue;
      } catch (const Error& error) {
        // The signal can be used without them, so this is no failure.
        complain(fmt::format("the events of {} cannot be read: {}", file.string(), error.what()));
      }
    }
  }
  return listing.streams.size() == streams.size();
}

/// Whether it is a table, a sorter's folder, or another file of events alone.
bool is_event_file(const std::filesystem::path& path) {
  static const std::set<std::string> endings{".csv", ".tsv", ".txt", ".nev"};
  return exists_at(path) && !has_sidecar(path) &&
         (endings.contains(extension_of(path)) || exists_at(path / "spike_times.npy") ||
          !event_sidecar_of(path).empty());
}

bool holds_recording(const std::filesystem::path& folder) try {
  return std::filesystem::is_directory(folder) && !find_streams(folder).empty();
} catch (const Error&) {
  return false;
}

bool list_event_file(const std::filesystem::path& path, const OpenOptions& options, Listing& listing) try {
  listing.add(listing.events,
              events_section(path, read_events({path, options.stream_name, options.rate_hz, "all"},
                                               {complain, complain})));
  return true;
} catch (const Error& error) {
  complain(error.what());
  return false;
}

/// A file that has markers or annotations and no signal is no recording, and gives its events.
bool list_recording(const Request& request, Listing& listing) try {
  return list_streams(request, listing);
} catch (const Error& no_recording) {
  try {
    if (request.options.stream_name.empty()) list_events_of({.files = {request.location}}, request, listing);
  } catch (const Error&) {
    throw no_recording;
  }
  if (listing.events.empty()) throw;
  return true;
}

/// Returns whether all could be read.
bool describe(const Request& request) {
  const std::filesystem::path& path = request.location;
  const std::filesystem::path whole = exists_at(path) ? whole_output(path) : path;
  Listing listing;
  bool is_read = true;
  if (is_sidecar(path)) {
    listing.add_history(path);
  } else if (is_event_file(whole)) {
    is_read = list_event_file(whole, request.options, listing);
    listing.add_history(whole);
    // A sorter's files may lie among those of the recording.
    if (holds_recording(path)) is_read = list_streams(request, listing);
  } else {
    is_read = list_recording(request, listing);
  }
  listing.print(request.is_json);
  return is_read && !listing.texts.empty();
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
    complain(error.what());
    return 1;
  }
  return 0;
}

}  // namespace dsp::programs
