#include "core/run/align/mapped_file.h"

#include <cstring>

#include "core/io/events/read_events.h"
#include "core/io/formats/companions.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/templates/sorter_folder.h"
#include "core/run/align/mapped_table.h"
#include "core/run/align/sorted_rows.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

/// For an output that is not laid out as dspeventsink writes it. It gets a sidecar all the same.
std::function<void(const WriterContext&)> plain_writer(const Destination& output, std::string content,
                                                       std::size_t events, Rate rate) {
  output.check();
  check_sidecar_destination(output);
  return [=, content = std::move(content)](const WriterContext& context) {
    write_text(output, content);
    if (output.is_stream()) return;
    const Sidecar sidecar{.signal = {rate, audio_table(1, SampleFormat::f32)},
                          .frames = events,
                          .is_complete = true,
                          .metadata = context.metadata,
                          .provenance = context.provenance,
                          .history = context.history};
    write_text(sidecar_destination(output), event_sidecar(sidecar, 0, {}).document());
  };
}

/// A .npy array or a number on each line, by the output's ending.
template <class Number>
std::string list_for(const Destination& output, const std::vector<Number>& values,
                     std::vector<std::size_t> shape = {}) {
  constexpr bool is_real = std::is_floating_point_v<Number>;
  std::string content;
  if (extension_of(output.path) != ".npy") {
    for (const Number value : values)
      fmt::format_to(std::back_inserter(content), "{:.{}f}\n", static_cast<double>(value), is_real ? 9 : 0);
    return content;
  }
  if (shape.empty()) shape = {values.size()};
  content = npy_header(is_real ? "'<f8'" : "'<i8'", shape[0], std::span(shape).subspan(1));
  return content.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number));
}

/// Calls `change` for each field of packed records that is a frame.
void change_frames(std::span<std::byte> records, const EventLayout& layout,
                   const std::function<std::int64_t(std::int64_t)>& change) {
  for (const std::string_view name : {"frame", "onset", "end", "peak"}) {
    const EventLayout::Field* field = layout.find(name);
    if (!field || field->type != NpyType{'i', 8}) continue;
    for (std::size_t at = field->offset; at < records.size(); at += layout.record_bytes) {
      std::int64_t frame = 0;
      std::memcpy(&frame, &records[at], sizeof frame);
      frame = change(frame);
      std::memcpy(&records[at], &frame, sizeof frame);
    }
  }
}

class FileMapper {
 public:
  FileMapper(fs::path input, const Destination& output, const SourceSettings& source,
             const InputSettings& settings, Aligner& aligner, const Logger& logger)
      : input_(std::move(input)),
        output_(output),
        source_(source),
        settings_(settings),
        aligner_(aligner),
        logger_(logger) {}

  MappedInput map() {
    if (!exists_at(input_)) fail(ErrorCode::not_found, "{} does not exist", input_.string());
    if (input_.filename() == "spike_times.npy" || input_.filename() == "params.py")
      input_ = fs::absolute(input_).parent_path();
    if (fs::is_directory(input_)) return map_events();
    const InputFile file("", input_);
    if (is_npy(file)) {
      std::optional<Array> array =
          read_npy_header(file, false, true).fields.empty() ? read_npy_array(file) : std::nullopt;
      return array ? map_array(*array, read_npy_header(file).type.kind != 'f') : map_events();
    }
    if (!event_sidecar_of(input_).empty() && Json(InputFile("", sidecar_path(input_)))["searched"].at(0))
      return map_events();
    if (extension_of(input_) == ".nev" ||
        std::ranges::any_of(formats, [&](const auto find) { return !find(input_).empty(); }))
      return map_events();
    const Table table = open_time_table(file, settings_.columns);
    const std::array<std::string, 4> ours{"frame", "time", "channel", "amplitude"};
    return std::ranges::search(table.headings(), ours).empty() ? map_text(file, table) : map_events();
  }

 private:
  [[nodiscard]] Rate target_rate() const { return aligner_.target().rate(); }

  InputClock clock() {
    const fs::path path = event_sidecar_of(input_);
    if (path.empty()) return aligner_.clock_of(input_, source_);
    const Sidecar sidecar = read_sidecar(Json(InputFile("", path)));
    return aligner_.clock_of(input_, sidecar.signal.rate, sidecar.metadata, source_);
  }

  MappedInput plain(const InputClock& used, std::string content, std::size_t events) const {
    const EventFile type = event_file_type(output_.path, EventFile::automatic);
    if (type == EventFile::sorting || type == EventFile::phy)
      fail(ErrorCode::settings, "{} holds no sorted spikes, so it cannot become {}; write text or .npy",
           input_.string(), output_.path.string());
    return {events,
            {},
            &used.alignment,
            {input_},
            claim_input(input_),
            plain_writer(output_, std::move(content), events, target_rate())};
  }

  MappedInput map_text(const InputFile& file, const Table& table) {
    const InputClock times = clock();
    MappedTable mapped = map_table(table, settings_.columns, times);
    if (extension_of(output_.path) == ".npy") {
      if (table.columns() > 1)
        fail(ErrorCode::settings, "{} has {} columns, and {} would keep only the times; write text",
             input_.string(), table.columns(), output_.path.string());
      mapped.text = list_for(output_, mapped.times_s);
    } else if (file.size() > table.source().size()) {
      // A spreadsheet needs the byte-order mark to read the text right.
      mapped.text.insert(0, "\xEF\xBB\xBF");
    }
    MappedInput result = plain(times, std::move(mapped.text), table.rows());
    if (table.columns() > 1) result.columns = std::move(mapped.columns);
    return result;
  }

  /// Floats are seconds, and integers are frames as a sorter counts them.
  MappedInput map_array(Array& array, bool holds_frames) {
    if (!array.is_vector() && !array.values.empty())
      fail(ErrorCode::settings,
           "{} is {}, but a list of times is one row or column; save a table with headings", input_.string(),
           describe_shape(array.shape));
    const InputClock times = clock();
    if (!holds_frames) {
      for (double& time_s : array.values) time_s = std::isnan(time_s) ? time_s : times(time_s);
      return plain(times, list_for(output_, array.values, array.shape), array.values.size());
    }
    const bool is_mapped = !event_sidecar_of(input_).empty();
    const SyncedStream& stream = is_mapped ? times.alignment.from : aligner_.stream_named(source_.stream);
    const auto rows = is_mapped ? std::nullopt : std::optional(SortedRows(stream, {}, input_.string()));
    std::vector<std::int64_t> frames;
    for (double& value : array.values) {
      const std::int64_t row = Rate().frames(std::clamp(value, -0x1p53, 0x1p53));
      value = times(stream.rate().seconds(rows ? rows->frame_of(row) : row));
      frames.push_back(target_rate().frames(value));
    }
    const bool is_array = extension_of(output_.path) == ".npy";
    return plain(times, is_array ? list_for(output_, frames, array.shape) : list_for(output_, array.values),
                 frames.size());
  }

  MappedInput map_events() {
    const bool is_of_others = event_sidecar_of(input_).empty() && SorterFolder(input_).has("spike_times.npy");
    if (!is_of_others) {
      const InputClock times = clock();
      const SyncedStream& stream = times.alignment.from;
      return map_records(
          read_events({input_, stream.found.name, stream.rate().hz(), settings_.select}, logger_), times);
    }
    SyncedStream& stream = sorted_stream(input_, aligner_, source_.stream);
    RecordedEvents recorded = read_events({.location = input_, .rate_hz = stream.rate().hz()}, logger_);
    // A sorter is usually told the nominal rate.
    if (std::abs(recorded.signal.rate.hz() / stream.rate().hz() - 1) > 1e-3) {
      fail(ErrorCode::settings,
           "{} was sorted at {} Hz, but {} has {} Hz; put from=FILE before it, with the file that was sorted",
           input_.string(), recorded.signal.rate.hz(), stream.label, stream.rate().hz());
    }
    const SortedRows rows(stream, sorted_files(input_), input_.string());
    for (Event& event : recorded.events.records) event.frame = rows.frame_of(event.frame);
    recorded.signal.rate = stream.rate();
    recorded.searched = rows.frames();
    return map_records(std::move(recorded), aligner_.clock_of(stream, source_, input_.string()));
  }

  MappedInput map_records(RecordedEvents recorded, const InputClock& times) const {
    const Rate from = recorded.signal.rate, to = target_rate();
    MappedInput mapped{recorded.events.records.size(), {}, &times.alignment, recorded.files, recorded.claim};
    if (extension_of(output_.path) == ".txt") {
      std::vector<double> times_s;
      for (const Event& event : recorded.events.records) times_s.push_back(times(from.seconds(event.frame)));
      mapped.write = plain_writer(output_, list_for(output_, times_s), mapped.events, to);
      return mapped;
    }
    const EventFile type = event_file_type(output_.path, EventFile::automatic);
    if (type == EventFile::automatic || type == EventFile::phy)
      fail(ErrorCode::settings, "{} must end in .csv, .npy or .sorting, or in .txt for a list of the times",
           output_.path.string());
    check_event_destination(output_);
    if (type == EventFile::sorting) {
      recorded.events.erase_if(
          [&](const Event& event) { return to.frames(times(from.seconds(event.frame))) < 0; });
      if (const std::size_t early = mapped.events - recorded.events.records.size(); early > 0)
        logger_.warn(
            fmt::format("{} spikes of {} came before the target began, and a .sorting cannot hold those; "
                        ".npy and .csv can",
                        early, input_.string()));
      mapped.events = recorded.events.records.size();
    }

    const EventLayout layout(recorded.kind.fields);
    std::vector<std::byte> records(recorded.events.packed_bytes());
    recorded.events.pack(records);
    change_frames(records, layout, [&](std::int64_t frame) { return to.frames(times(from.seconds(frame))); });
    Spans searched;
    for (const FrameSpan span : recorded.searched)
      append_span(searched, {to.frames(times.estimate(from.seconds(span.first))),
                             std::max(to.frames(times.estimate(from.seconds(span.end))),
                                      to.frames(times.estimate(from.seconds(span.end - 1))) + 1)});
    Metadata own = recorded.metadata ? *recorded.metadata : Metadata{};
    for (Fault& loss : own.losses)
      std::tie(loss.first_s, loss.last_s) =
          std::pair(times.estimate(loss.first_s), times.estimate(loss.last_s));
    const Signal signal{to, std::move(recorded.signal.table)};
    const std::size_t units = layout.find("unit")          ? recorded.kind.units
                              : type == EventFile::sorting ? signal.channels()
                                                           : 0;

    mapped.write = [=, output = output_, records = std::move(records)](WriterContext context) {
      context.metadata.warnings.insert(context.metadata.warnings.begin(), own.warnings.begin(),
                                       own.warnings.end());
      context.notes = std::make_shared<StreamNotes>();
      for (const Fault& loss : own.losses) context.notes->losses.add(loss);
      context.first_frame = searched.empty() ? 0 : searched[0].first;
      const auto writer = open_event_writer(output, layout, signal, context, units);
      for (const FrameSpan span : searched) writer->announce(span);
      writer->write(records);
      writer->close();
    };
    return mapped;
  }

  fs::path input_;
  const Destination& output_;
  const SourceSettings& source_;
  const InputSettings& settings_;
  Aligner& aligner_;
  const Logger& logger_;
};

}  // namespace

MappedInput map_file(const fs::path& input, const Destination& output, const SourceSettings& source,
                     const InputSettings& settings, Aligner& aligner, const Logger& logger) {
  return FileMapper(input, output, source, settings, aligner, logger).map();
}

}  // namespace dsp
