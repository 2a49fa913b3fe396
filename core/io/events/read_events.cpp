#include "core/io/events/read_events.h"

#include <fmt/ranges.h>

#include <numeric>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/file/binary_reader.h"
#include "core/io/file/input_claims.h"
#include "core/io/formats/readers.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

struct EventFormat {
  RecordedEvents (*read)(const EventInput&);
  std::vector<FoundStream> (*signals_of)(const fs::path&);
};

/// Two makers name their files .nev.
bool is_of_blackrock(const fs::path& file) {
  const std::string extension = extension_of(file);
  if (extension != ".nev") return extension.starts_with(".ns") && trailing_number(extension);
  const InputFile opened("location", file);
  const std::string mark = BinaryReader(opened).bytes(8);
  return mark == "NEURALEV" || mark == "BREVENTS";
}

std::optional<EventFormat> recording_format_of(const fs::path& file) {
  const std::string extension = extension_of(file);
  if (extension == ".vhdr" || extension == ".vmrk" || extension == ".eeg")
    return {{read_brainvision_markers, signals_of_brainvision}};
  if (extension == ".edf" || extension == ".bdf") return {{read_edf_annotations, signals_of_edf}};
  if (extension == ".xdf") return {{read_xdf_markers, signals_of_xdf}};
  if (extension == ".oebin" || lower_case(file.filename().string()) == "continuous.dat")
    return {{read_open_ephys_events, signals_of_open_ephys}};
  if (is_of_blackrock(file)) return {{read_blackrock_events, signals_of_blackrock}};
  if (extension == ".nev" || extension == ".ncs") return {{read_neuralynx_events, signals_of_neuralynx}};
  return {};
}

[[noreturn]] void refuse_signal_file(const std::string& label) {
  throw NoEvents(
      ErrorCode::format,
      fmt::format(
          "{} is a recording whose events dspeventsrc cannot read; for the edges on one of its channels use "
          "dspfilesrc select=all ! dspcrossings, or export its events as a table",
          label));
}

std::unique_ptr<Recording> open_for_timing(const FoundStream& stream) {
  // The gain matters to no event, but some files cannot be opened without one.
  return stream.open({.needs_data = false, .gain = 1}, {});
}

/// Streams of one recording that begin together and differ only in rate put an event at the same time. Then
/// the fastest serves for all.
const FoundStream& counted_stream(const std::vector<FoundStream>& streams, const EventQuery& query) {
  const auto recording_of = [](const FoundStream& stream) {
    return fs::path(stream.place).replace_extension();
  };
  struct Start {
    double time_s;
    const FoundStream* stream;
  };
  std::map<double, Start, std::greater<>> by_rate;
  if (query.stream_name.empty() && streams.size() > 1 &&
      std::ranges::count(streams, recording_of(streams[0]), recording_of) == std::ssize(streams)) {
    for (const FoundStream& stream : streams) {
      const auto signal = open_for_timing(stream);
      const double start_s = signal->metadata() ? signal->metadata()->time_s(0, {}) : 0;
      by_rate.emplace(signal->signal().rate.hz(), Start{start_s, &stream});
    }
  }
  const auto begins_with_fastest = [&](const auto& entry) {
    return std::abs(entry.second.time_s - by_rate.begin()->second.time_s) * entry.first < 0.5;
  };
  if (by_rate.size() == streams.size() && std::ranges::all_of(by_rate, begins_with_fastest))
    return *by_rate.begin()->second.stream;
  return choose_stream(streams, query.location, query.stream_name);
}

RecordedEvents read_with_signal(EventInput& input, const EventFormat& format) {
  input.streams = format.signals_of(input.file);
  input.stream_name = input.query.stream_name;
  if (!input.streams.empty()) {
    const FoundStream& stream = counted_stream(input.streams, input.query);
    input.stream_name = stream.name;
    input.signal = open_for_timing(stream);
  }
  return format.read(input);
}

RecordedEvents read_in_folder(EventInput& input) {
  const std::vector<FoundStream> found = find_streams(input.file);
  const auto has_events = [](const FoundStream& stream) {
    return recording_format_of(stream.files.at(0)).has_value();
  };
  if (std::ranges::none_of(found, has_events)) refuse_signal_file(input.label);
  const FoundStream& chosen = counted_stream(found, input.query);
  input.file = chosen.files.at(0);
  const std::optional<EventFormat> format = recording_format_of(input.file);
  if (!format) refuse_signal_file(input.file.string());
  // In a folder, a stream's name may have a path before it.
  input.streams = format->signals_of(input.file);
  const auto take_if_chosen = [&](const FoundStream& stream) {
    if (input.streams.size() > 1 && !("/" + chosen.name).ends_with("/" + stream.name)) return;
    input.stream_name = stream.name;
    input.signal = open_for_timing(chosen);
  };
  for (const FoundStream& stream : input.streams) {
    take_if_chosen(stream);
    std::ranges::for_each(stream.unlisted, take_if_chosen);
  }
  return format->read(input);
}

RecordedEvents read_any(EventInput& input) {
  fs::path& file = input.file;
  if (!exists_at(file)) fail(ErrorCode::not_found, "{} does not exist", input.label);
  if (extension_of(file) == ".json" && is_sidecar(file) && exists_at(fs::path(file).replace_extension()))
    file.replace_extension();
  if (file.filename() == "params.py" || file.filename() == "gst-dsp.json" ||
      (file.filename() == "spike_times.npy" && exists_at(file.parent_path() / "params.py")))
    file = fs::absolute(file).parent_path();
  if (exists_at(file / "sorter_output" / "spike_times.npy")) file /= "sorter_output";
  if (exists_at(file / "spike_times.npy")) return read_phy_spikes(input);
  if (exists_at(file / "structure.oebin")) file /= "structure.oebin";
  if (has_sidecar(file)) refuse_signal_file(input.label);
  if (std::error_code ignored; fs::is_directory(file, ignored) || extension_of(file) == ".xml") {
    std::optional<RecordedEvents> written = read_written_events(input);
    return written ? std::move(*written) : read_in_folder(input);
  }
  if (const auto format = recording_format_of(file)) return read_with_signal(input, *format);
  if (extension_of(file) != ".npy" &&
      std::ranges::any_of(formats, [&](const auto find) { return !find(file).empty(); }))
    refuse_signal_file(input.label);
  std::optional<RecordedEvents> written = read_written_events(input);
  return written ? std::move(*written) : read_event_table(input);
}

void select_lists(const EventInput& input, RecordedEvents& recorded) {
  ChannelTable& table = recorded.signal.table;
  const std::string& select = input.query.select;
  if (select == nev_spikes_choice && recorded.kind.fields.ends_with("unit_class:<i4")) return;
  std::vector<bool> is_taken(table.size());
  // The channels of a signal are not lists: their events stay, even where one was unusable at the end.
  const bool are_lists = EventLayout(recorded.kind.fields).find("text") != nullptr;
  if (!are_lists && select.empty()) is_taken.flip();
  for (const std::size_t channel : input.selected(table)) is_taken[channel] = true;
  recorded.events.erase_if([&](const Event& event) {
    if (event.channel < 0 || event.channel >= std::ssize(table))
      fail(ErrorCode::format, "{} has an event on channel {}, but only {} channels", input.label,
           event.channel, table.size());
    return !is_taken[event.channel];
  });
  std::vector<std::string_view> left_out;
  for (std::size_t channel = 0; channel < table.size(); ++channel) {
    if (!is_taken[channel]) left_out.push_back(table[channel].name);
  }
  if (select.empty() && !left_out.empty())
    input.logger.inform(
        fmt::format("{} also has {}; set select to read that", input.label, fmt::join(left_out, ", ")));
  for (std::size_t channel = 0; are_lists && channel < table.size(); ++channel)
    table[channel].usable = is_taken[channel];
}

void put_in_order(Events& events) {
  const auto place = [](const Event& event) { return std::pair(event.frame, event.channel); };
  if (std::ranges::is_sorted(events.records, {}, place)) return;
  std::vector<std::size_t> order(events.records.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return place(events.records[index]); });
  const std::size_t more_bytes = events.more.size() / order.size();
  Events sorted{.more = std::vector<std::byte>(events.more.size())};
  for (const std::size_t index : order) {
    std::copy_n(events.more.data() + index * more_bytes, more_bytes,
                sorted.more.data() + sorted.records.size() * more_bytes);
    sorted.records.push_back(events.records[index]);
  }
  events = std::move(sorted);
}

/// Widens the spans to hold all events. A gap in which one lies is closed, since the file evidently goes on
/// there.
Spans covering(Spans searched, const std::vector<Event>& events) {
  std::ranges::sort(searched, {}, &FrameSpan::first);
  if (searched.empty()) searched = {{0, 0}};
  if (!events.empty()) {
    searched.front().first = std::min(searched.front().first, events.front().frame);
    searched.back().end = std::max(searched.back().end, events.back().frame + 1);
  }
  Spans all;
  for (FrameSpan span : searched) {
    if (!all.empty()) {
      const auto next = std::ranges::lower_bound(events, all.back().end, {}, &Event::frame);
      if (next != events.end() && next->frame < span.first) span.first = all.back().end;
    }
    append_span(all, span);
  }
  return all;
}

}  // namespace

Rate EventInput::rate() const {
  return signal ? signal->signal().rate : Rate::from_hz(query.rate_hz > 0 ? query.rate_hz : 1e6);
}

std::int64_t EventInput::frame_at(double time_s) const {
  return nearest_frame(time_s - (signal && signal->metadata() ? signal->metadata()->time_s(0, {}) : 0),
                       rate());
}

RecordedEvents EventInput::pack(MarkerLists lists) const {
  RecordedEvents recorded = std::move(lists).pack(label, logger);
  recorded.signal.rate = rate();
  if (!signal) return recorded;
  recorded.searched = signal->runs();
  if (signal->metadata())
    recorded.metadata = std::make_shared<Metadata>(Metadata{signal->metadata()->start_s});
  return recorded;
}

std::vector<std::size_t> EventInput::selected(const ChannelTable& lists) const {
  return choose_channels("select", query.select.empty() ? "usable" : query.select, lists);
}

void EventInput::require_rate() const {
  if (!signal && query.rate_hz == 0)
    fail(ErrorCode::settings, "{} counts frames, and nothing says at what rate; set rate", label);
}

RecordedEvents read_events(const EventQuery& query, const Logger& logger) {
  // About 30 years. Later times are dates, and GStreamer's clock could not hold many more.
  constexpr double max_time_s = 1e9;
  const OpenedInputs opened;
  EventInput input{query, logger, file_label("location", query.location), query.location};
  RecordedEvents recorded = read_any(input);
  select_lists(input, recorded);
  Events& events = recorded.events;
  for (const Event& event : events.records) {
    const double time_s = recorded.signal.rate.seconds(event.frame);
    if (std::abs(time_s) > max_time_s || std::abs(static_cast<double>(event.frame)) > 0x1p53)
      fail(ErrorCode::format, "{} has an event at {:.6g} s; times must count from the recording's start",
           input.label, time_s);
  }
  put_in_order(events);
  recorded.searched = covering(std::move(recorded.searched), events.records);
  if (!recorded.searched.empty()) {
    events.first_frame = recorded.searched.front().first;
    events.end_frame = recorded.searched.back().end;
  }
  recorded.files = OpenedInputs::so_far();
  std::ranges::stable_partition(recorded.files, [&](const fs::path& path) { return path == input.file; });
  recorded.claim = opened.claim();
  return recorded;
}

}  // namespace dsp
