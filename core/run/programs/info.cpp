// gst-dsp-info: prints the streams of a recording with their rates, lengths and channel tables, its
// events, and the history of what gst-dsp has written.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/markers.h"
#include "core/io/events/read_events.h"
#include "core/io/formats/sidecar.h"
#include "core/io/history/history.h"
#include "core/io/open_recording.h"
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

/// What the events that are counted together have in common.
struct EventClass {
  /// Sorted spikes are counted by their unit alone.
  std::optional<std::int32_t> channel;
  std::optional<std::int64_t> code;
  std::string text;

  auto operator<=>(const EventClass&) const = default;
};
using EventCounts = std::map<EventClass, std::size_t>;

EventCounts count_events(const RecordedEvents& recorded) {
  // Markers take several times the memory of spikes, so only this many are made at once.
  constexpr std::size_t slice = 4096;
  const EventLayout layout(recorded.kind.fields);
  const bool has_code = layout.find("code") != nullptr,
             is_sorted = !has_code && layout.find("unit") != nullptr;
  const std::size_t more_bytes = layout.record_bytes - sizeof(Event), total = recorded.events.records.size();
  EventCounts counts;
  for (std::size_t first = 0; first < total; first += slice) {
    const auto records = std::span(recorded.events.records).subspan(first, std::min(slice, total - first));
    const auto more =
        std::span(recorded.events.more).subspan(first * more_bytes, records.size() * more_bytes);
    const Events part{.records = {records.begin(), records.end()}, .more = {more.begin(), more.end()}};
    for (Marker& marker : markers_in(part, layout)) {
      ++counts[{is_sorted ? std::nullopt : std::optional(marker.channel),
                has_code || is_sorted ? std::optional(marker.code) : std::nullopt, std::move(marker.text)}];
    }
  }
  return counts;
}

JsonList counts_as_json(const EventCounts& counts, const ChannelTable& lists) {
  JsonList rows;
  for (const auto& [kind, count] : counts) {
    rows.emplace_back(
        JsonObject{{"list", kind.channel ? JsonValue(lists.at(*kind.channel).name) : JsonValue()},
                   {"code", kind.code},
                   {"text", kind.text},
                   {"count", count}});
  }
  return rows;
}

std::string counts_as_text(const EventCounts& counts, const ChannelTable& lists) {
  constexpr std::size_t max_rows = 100;
  constexpr std::string_view row = "  {:<24}  {:>10}  {:>9}  {}\n";
  std::string text = counts.empty() ? "" : fmt::format(row, "list", "code", "count", "text");
  for (std::size_t shown = 0; const auto& [kind, count] : counts) {
    if (shown++ == max_rows)
      return text + fmt::format("  and {} more rows, which --json prints\n", counts.size() - max_rows);
    text += fmt::format(row, kind.channel ? printable(lists.at(*kind.channel).name) : "-",
                        kind.code ? std::to_string(*kind.code) : "-", count, printable(kind.text));
  }
  return text;
}

std::string input_as_text(const StepInput& input, const std::map<std::string, std::size_t>& numbers) {
  std::string text = fmt::format("     read {}{} ({} bytes)", printable(input.path),
                                 input.more > 0 ? fmt::format(" and {} more", input.more) : "", input.bytes);
  if (const auto found = numbers.find(input.made_by); found != numbers.end()) {
    text += fmt::format(", made by step {}", found->second);
  } else if (!input.made_by.empty()) {
    text += ", made by a step that is not listed";
  }
  return text + (input.note.empty() ? "" : "; " + printable(input.note)) + '\n';
}

std::string history_as_text(const std::filesystem::path& path, const HistorySteps& history) {
  constexpr std::size_t max_raw_inputs = 10;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t number = history.size(); const Step& step : history) numbers.emplace(step.id, number--);
  std::string text = fmt::format("History of {}, the latest step first:\n", printable(path));
  for (std::size_t number = history.size(); const Step& step : history) {
    text +=
        fmt::format("{:>3}. gst-dsp {}, {}\n     {}\n", number--, printable(step.version),
                    step.date.empty() ? "which noted neither the date nor the inputs" : printable(step.date),
                    printable(step.command));
    const auto made =
        std::ranges::count_if(step.inputs, [](const auto& one) { return !one.made_by.empty(); });
    for (const StepInput& input : shortened(step.inputs, made + max_raw_inputs))
      text += input_as_text(input, numbers);
  }
  return text;
}

void complain(const std::string& words) { fmt::print(stderr, "gst-dsp-info: {}\n", words); }

/// All that is to be printed, in both forms.
struct Listing {
  JsonList streams, events, histories;
  std::vector<std::string> texts;
  std::set<std::filesystem::path> traced;

  void add_stream(const std::string& name, const Recording& recording) {
    streams.emplace_back(stream_as_json(name, recording));
    texts.push_back(stream_as_text(name, recording));
  }

  void add_events(const std::filesystem::path& path, const RecordedEvents& recorded) {
    const EventCounts counts = count_events(recorded);
    const std::size_t total = recorded.events.records.size();
    events.emplace_back(JsonObject{
        {"path", path.string()}, {"count", total}, {"kinds", counts_as_json(counts, recorded.signal.table)}});
    texts.push_back(fmt::format("{} events in {}\n{}", total, printable(path),
                                counts_as_text(counts, recorded.signal.table)));
  }

  void add_history(const std::filesystem::path& file) {
    const std::filesystem::path path = whole_output(file);
    if (!traced.insert(path).second) return;
    const auto [steps, note] = read_history(path);
    if (!note.empty()) complain(printable(fmt::format("{}: {}", path.string(), note)));
    if (steps.empty()) return;
    histories.emplace_back(JsonObject{{"path", path.string()}, {"steps", history_as_json(steps)}});
    texts.push_back(history_as_text(path, steps));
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

/// A recording without events that can be read adds nothing. dspeventsrc says why.
void list_events_of(const FoundStream& stream, const Request& request, Listing& listing) {
  try {
    const RecordedEvents recorded =
        read_events({.location = request.location, .stream_name = stream.name, .select = "all"}, {});
    if (!recorded.events.records.empty()) listing.add_events(stream.files.at(0), recorded);
  } catch (const Error&) {
    return;
  }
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
      listing.add_stream(stream.name, *open_stream(stream, request.options, {complain, complain}));
      listing.add_history(stream.files.at(0));
      opened.emplace(stream.files.at(0), &stream);
    } catch (const Error& error) {
      complain(error.what());
    }
  }
  if (listing.events.empty() && opened.size() <= max_streams_with_events) {
    for (const auto& [file, stream] : opened) list_events_of(*stream, request, listing);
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
  listing.add_events(path,
                     read_events({path, options.stream_name, options.rate_hz, "all"}, {complain, complain}));
  return true;
} catch (const Error& error) {
  complain(error.what());
  return false;
}

/// A file that has markers or annotations and no signal is no recording, and gives its events.
bool list_recording(const Request& request, Listing& listing) try {
  return list_streams(request, listing);
} catch (const Error&) {
  if (request.options.stream_name.empty()) list_events_of({.files = {request.location}}, request, listing);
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
    std::fprintf(stderr, "gst-dsp-info: %s\n", error.what());
    return 1;
  }
  return 0;
}

}  // namespace dsp::programs
