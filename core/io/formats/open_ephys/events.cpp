// Reads the events of Open Ephys's binary format. structure.oebin lists a folder for each source of TTL edges
// or of messages. Each event has a sample number of the stream that carried it, and since GUI 0.6 also a
// time.
#include <fmt/ranges.h>

#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/events/stored_array.h"
#include "core/io/formats/open_ephys/clocks.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace open_ephys {
namespace {

namespace fs = std::filesystem;

template <class Value>
std::vector<Value> values_of(const StoredClock<Value>& clock, std::int64_t first, std::int64_t count) {
  std::vector<Value> values(count);
  if (count > 0) clock.read(first, values);
  return values;
}

/// The last of the first `count` values that is at most `value`, or else the first.
template <class Value>
std::int64_t place_of(const StoredClock<Value>& clock, std::int64_t count, double value) {
  std::int64_t low = 0;
  for (std::int64_t high = count; high - low > 1;) {
    const std::int64_t middle = low + (high - low) / 2;
    (static_cast<double>(values_of(clock, middle, 1)[0]) <= value ? low : high) = middle;
  }
  return low;
}

/// Converts between a stream's sample numbers and the times of the common clock.
class StreamClock {
 public:
  StreamClock(const fs::path& recording, const Json& stream)
      : folder(continuous_file(recording, stream).parent_path().filename()),
        name(stream["stream_name"].text("")),
        nominal_hz(stream["sample_rate"].positive()),
        numbers_(sample_numbers_in(recording / "continuous" / folder)),
        times_(times_in(recording / "continuous" / folder)) {
    // GUI 0.5 has them here.
    if (times_.count == 0)
      times_ = times_in(recording / "continuous" / folder, "synchronized_timestamps.npy");
    count_ = std::min(numbers_.count, times_.count);
    first_number = numbers_.count > 0 ? static_cast<double>(values_of(numbers_, 0, 1)[0])
                                      : logged_start(recording, stream);
    fit_ = synchronised_clock(numbers_, times_, nominal_hz);
    // A stream without a sync line has no times, or only -1.
    is_synchronised = count_ > 0 && values_of(times_, count_ - 1, 1)[0] > 0;
  }

  [[nodiscard]] double time_s(double number) const {
    const auto [known_number, known_s] = anchor(place_of(numbers_, count_, number));
    return known_s + (number - known_number) / fit_.rate_hz;
  }
  [[nodiscard]] double number_at(double time_s) const {
    const auto [known_number, known_s] = anchor(place_of(times_, count_, time_s));
    return known_number + (time_s - known_s) * fit_.rate_hz;
  }

  std::string folder, name;
  double nominal_hz, first_number;
  bool is_synchronised;

 private:
  /// The sample number and the time of a stored frame, or of the first if that was not yet synchronised.
  [[nodiscard]] std::pair<double, double> anchor(std::int64_t frame) const {
    const double time_s = values_of(times_, frame, 1)[0];
    if (time_s > 0) return {static_cast<double>(values_of(numbers_, frame, 1)[0]), time_s};
    return {first_number, fit_.start_s.value_or(0)};
  }

  /// From a line such as "Start Time for NI-DAQmx (103) - PXIe-6341 @ 30000 Hz: 1867001", or in older
  /// versions "Processor: Rhythm FPGA Id: 100 subProcessor: 0 start time: 783872@30000Hz".
  [[nodiscard]] double logged_start(const fs::path& recording, const Json& stream) const {
    if (!exists_at(recording / "sync_messages.txt")) return 0;
    const std::string id = stream["source_processor_id"].text(""),
                      log = InputFile("", recording / "sync_messages.txt").text(),
                      mark = name.empty() ? fmt::format("Id: {} subProcessor: {} ", id,
                                                        stream["source_processor_sub_idx"].text("0"))
                                          : fmt::format("({}) - {} @", id, name);
    std::string_view rest = std::string_view(log).substr(std::min(log.find(mark), log.size()));
    std::string_view line = take_until(rest, "\r\n");
    line.remove_prefix(line.rfind(':') + 1);
    return parse_number<double>(take_until(line, "@")).value_or(0);
  }

  StoredClock<std::int64_t> numbers_;
  StoredClock<double> times_;
  std::int64_t count_;
  SynchronisedClock fit_{};
};

class EventFolders {
 public:
  EventFolders(const EventInput& input, const fs::path& recording, const Json& streams)
      : input_(input), recording_(recording) {
    for (std::size_t index = 0; streams && index < streams.size(); ++index) {
      if (clocks_.emplace_back(recording, streams.at(index)).folder == input.stream_name) counted_ = index;
    }
  }

  void add(const Json& entry) {
    const std::string name(trimmed(entry["folder_name"].text(), "/\\"));
    const fs::path folder = recording_ / "events" / name;
    const fs::path states = folder / (exists_at(folder / "states.npy") ? "states.npy" : "channel_states.npy");
    if (!exists_at(folder)) {
      if (const std::string type = entry["type"].text(""); type == "int16" || type == "string")
        input_.logger.warn_of_loss(
            fmt::format("{} is missing, and so are any events in it", folder.string()));
    } else if (exists_at(folder / "text.npy")) {
      add_messages(entry, folder);
    } else if (exists_at(states)) {
      add_pulses(entry, folder, StoredArray(states));
    } else {
      input_.logger.inform(
          fmt::format("{} holds neither TTL edges nor messages, and is not read", folder.string()));
    }
  }

  MarkerLists lists;
  /// The lists that share no clock with the counted stream.
  std::set<std::int32_t> guessed;

 private:
  /// The stream whose sample numbers the events have. Null if it was not recorded.
  [[nodiscard]] const StreamClock* carrier_of(const Json& entry, const fs::path& folder) const {
    const std::string name = entry["stream_name"].text("");
    const auto first = [&](const auto& holds) {
      const auto found = std::ranges::find_if(clocks_, holds);
      return found == clocks_.end() ? nullptr : &*found;
    };
    if (const auto* own =
            first([&](const StreamClock& clock) { return folder.parent_path().filename() == clock.folder; }))
      return own;
    // Before GUI 0.6 streams have no names, and other processors count the samples of the first.
    return first([&](const StreamClock& clock) {
      return clock.name == name && clock.nominal_hz == entry["sample_rate"].number(0);
    });
  }

  struct Moment {
    std::int64_t frame;
    /// The carrier's sample number.
    double number;
  };

  /// There may be fewer than `count`.
  std::vector<Moment> moments_of(const Json& entry, const fs::path& folder, std::size_t count) {
    const StoredClock<std::int64_t> numbers = sample_numbers_in(folder);
    if (std::cmp_not_equal(numbers.count, count))
      input_.logger.warn_of_loss(
          fmt::format("{} has {} events but {} sample numbers; reading those that have both", folder.string(),
                      count, numbers.count));
    const StoredClock<double> clock = times_in(folder);
    const std::vector<double> times = values_of(clock, 0, clock.count);
    const StreamClock* carrier = carrier_of(entry, folder);
    const double own_hz = entry["sample_rate"].positive();
    is_guessed_ = false;
    const auto frame_of = [&](double number, double time_s) {
      if (clocks_.empty()) return number / own_hz * input_.rate().hz();
      const StreamClock& counted = clocks_[counted_];
      if (carrier == &counted) return number - counted.first_number;
      if (!(time_s > 0) && carrier && carrier->is_synchronised) time_s = carrier->time_s(number);
      if (time_s > 0 && counted.is_synchronised) return counted.number_at(time_s) - counted.first_number;
      is_guessed_ = true;
      const double start_s =
          carrier ? carrier->first_number / own_hz : counted.first_number / counted.nominal_hz;
      return (number / own_hz - start_s) * counted.nominal_hz;
    };
    std::vector<Moment> moments;
    for (const std::int64_t number : values_of(numbers, 0, std::min<std::int64_t>(numbers.count, count))) {
      const auto exact = static_cast<double>(number);
      const double frame = frame_of(exact, moments.size() < times.size() ? times[moments.size()] : -1);
      if (!std::isfinite(frame))
        fail(ErrorCode::format, "{} has an event without a finite time", folder.string());
      moments.push_back({Rate().frames(frame), exact});
    }
    return moments;
  }

  std::int32_t channel_of(const std::string& name) {
    const std::int32_t channel = lists.channel_of(name);
    if (is_guessed_) guessed.insert(channel);
    return channel;
  }

  void add_messages(const Json& entry, const fs::path& folder) {
    const StoredArray texts(folder / "text.npy");
    for (std::size_t row = 0; const Moment& moment : moments_of(entry, folder, texts.rows()))
      lists.markers.push_back({moment.frame, channel_of("messages"), 1, no_code, 0, texts.text(row++)});
  }

  /// A state is the number of a line, negative if it falls. A pulse is a marker at its rise. A fall without a
  /// rise, as of a line that was high at the start, is a marker of its own.
  void add_pulses(const Json& entry, const fs::path& folder, const StoredArray& states) {
    constexpr std::int64_t max_line = 256;
    const double own_hz = entry["sample_rate"].positive();
    const std::vector<Moment> moments = moments_of(entry, folder, states.rows());
    std::set<std::int64_t> lines;
    for (std::size_t row = 0; row < moments.size(); ++row)
      lines.insert(std::abs(states.whole(row, -max_line, max_line)));
    const std::string kind = folder.filename(), source = folder.parent_path().filename();
    const auto name_of = [&](std::int64_t line) {
      return fmt::format("{}{}.line{}", source, kind == "TTL" || kind == "TTL_1" ? "" : "." + kind, line);
    };
    for (const std::int64_t line : lines) channel_of(name_of(line));
    // Otherwise a probe's sync pulses would be averaged with the stimuli on the same line of a DAQ.
    const bool is_taken =
        std::ranges::any_of(lines, [&](std::int64_t line) { return coded_lines_.contains(line); });
    const std::int64_t first_code = is_taken ? 1000 * ++shifted_sources_ : 0;
    if (!is_taken) coded_lines_.merge(std::set(lines));
    // For each line that is high: its marker, and the sample number of its rise.
    std::map<std::int64_t, std::pair<std::size_t, double>> risen;
    for (std::size_t row = 0; row < moments.size(); ++row) {
      const std::int64_t state = states.whole(row, -max_line, max_line), line = std::abs(state);
      if (const auto pulse = risen.extract(line); pulse && state < 0) {
        lists.markers[pulse.mapped().first].duration_s =
            std::max(moments[row].number - pulse.mapped().second, 0.0) / own_hz;
        continue;
      }
      if (state > 0) risen[line] = {lists.markers.size(), moments[row].number};
      lists.markers.push_back({moments[row].frame, channel_of(name_of(line)), state > 0 ? 1.0F : -1.0F,
                               state > 0 ? first_code + line : -first_code - line});
    }
  }

  const EventInput& input_;
  fs::path recording_;
  std::vector<StreamClock> clocks_;
  std::size_t counted_ = 0;
  std::set<std::int64_t> coded_lines_;
  std::int64_t shifted_sources_ = 0;
  /// Of the folder that is being read: whether its frames are a guess.
  bool is_guessed_ = false;
};

fs::path header_of(const fs::path& file) {
  if (extension_of(file) == ".oebin") return fs::absolute(file);
  return file_in(fs::absolute(file).lexically_normal().parent_path().parent_path().parent_path(),
                 "structure.oebin");
}

}  // namespace
}  // namespace open_ephys

std::vector<FoundStream> signals_of_open_ephys(const std::filesystem::path& file) {
  const Json streams = Json(InputFile("", open_ephys::header_of(file)))["continuous"];
  return streams && streams.size() > 0 ? find_open_ephys(file) : std::vector<FoundStream>();
}

RecordedEvents read_open_ephys_events(const EventInput& input) {
  const std::filesystem::path path = open_ephys::header_of(input.file);
  const Json header(InputFile("", path)), entries = header["events"];
  open_ephys::EventFolders folders(input, path.parent_path(), header["continuous"]);
  for (std::size_t index = 0; entries && index < entries.size(); ++index) folders.add(entries.at(index));
  RecordedEvents recorded = input.pack(std::move(folders.lists));
  std::vector<std::string> guessed;
  for (const std::size_t channel : input.selected(recorded.signal.table)) {
    if (folders.guessed.contains(static_cast<std::int32_t>(channel)))
      guessed.push_back(recorded.signal.table[channel].name);
  }
  if (!guessed.empty())
    input.logger.warn(
        fmt::format("{}: not synchronised with {}, and so placed as if the streams began together and kept "
                    "their nominal rates",
                    fmt::join(guessed, ", "), input.stream_name));
  return recorded;
}

}  // namespace dsp
