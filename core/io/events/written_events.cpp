// Reads back what dspeventsink has written as .csv, .npy or .sorting, with all fields.
#include <cstring>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/events/frames_and_times.h"
#include "core/io/file/table_file.h"
#include "core/io/formats/sidecar.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

void unpack_into(RecordedEvents& recorded, std::span<const std::byte> packed) {
  recorded.events.unpack(packed, EventLayout(recorded.kind.fields).record_bytes);
}

/// "frame:<i8,waveform:<f4[60x12]" for "[('frame', '<i8'), ('waveform', '<f4', (60, 12))]".
std::string fields_of_npy(std::string_view rest) {
  std::string fields;
  while (take_until(rest, "'"), !rest.empty()) {
    const std::string_view name = take_until(rest, "'");
    take_until(rest, "'");
    fields += fmt::format("{}{}:{}", fields.empty() ? "" : ",", name, take_until(rest, "'"));
    std::string_view shape = trimmed(take_until(rest, ")"), ",( ");
    for (char mark = '['; !shape.empty(); mark = 'x') {
      fields += fmt::format("{}{}", mark, take_until(shape, ","));
      if (shape.empty()) fields += ']';
    }
  }
  return fields;
}

std::optional<RecordedEvents> written_npy(const EventInput& input, const InputFile& file) {
  const NpyHeader header = read_npy_header(file, false, true);
  RecordedEvents recorded{.kind = {fields_of_npy(header.fields)}};
  if (!(recorded.kind.fields + ",").starts_with(fmt::format("{},", event_fields))) return {};
  const std::size_t record_bytes = EventLayout(recorded.kind.fields).record_bytes,
                    count = (file.size() - header.data_position) / record_bytes;
  if (header.shape.size() != 1)
    fail(ErrorCode::format, "{} is not a list of events; save its ravel()", file.label());
  if (count < header.shape[0])
    input.logger.warn_of_loss(
        fmt::format("{} is cut short: it has {} of its {} events", file.label(), count, header.shape[0]));
  check_event_count(file.label(), count, record_bytes);
  std::vector<std::byte> packed(count * record_bytes);
  file.read(header.data_position, packed);
  unpack_into(recorded, packed);
  return recorded;
}

/// Text that a spreadsheet would take for a formula was written with an apostrophe before it.
std::u32string written_text(const Table& table, std::size_t row, std::size_t column) {
  std::u32string text = code_points(table.exact_text(row, column));
  if (text.size() > 1 && text[0] == '\'' &&
      std::u32string_view(U"=+-@'\t\r").find(text[1]) != std::u32string::npos)
    text.erase(0, 1);
  return text;
}

const std::map<std::string, std::string>& usual_field_types() {
  static const std::map<std::string, std::string> usual{
      {"frame", "<i8"}, {"channel", "<i4"}, {"amplitude", "<f4"},  {"onset", "<i8"},    {"end", "<i8"},
      {"peak", "<i8"},  {"unit", "<i4"},    {"code", "<i8"},       {"duration", "<f8"}, {"scale", "<f4"},
      {"x", "<f4"},     {"y", "<f4"},       {"prominence", "<f4"}, {"width", "<f4"}};
  return usual;
}

/// The type of a column: as in `stated`, or else the usual one for its name, or else the one that its cells
/// need.
std::string written_type(const Table& table, std::size_t column, const std::string& name,
                         const std::optional<EventLayout>& stated) {
  const EventLayout::Field* field = stated ? stated->find(name) : nullptr;
  if (field && field->shape.empty()) return field->type_name();
  if (usual_field_types().contains(name)) return usual_field_types().at(name);
  bool is_text = field || name == "text";
  std::size_t characters = field && field->is_text ? field->shape[0] : 1;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    is_text = is_text || (!number_in_cell(table.text(row, column)) && !table.is_missing(row, column));
    characters = std::max(characters, written_text(table, row, column).size());
  }
  return is_text ? fmt::format("<U{}", characters) : "<f8";
}

void put_cell(const Table& table, std::size_t row, std::size_t column, const EventLayout::Field& field,
              std::byte* to) {
  if (field.is_text) {
    const std::u32string text = written_text(table, row, column);
    std::ranges::copy(std::as_bytes(std::span(text)), to);
    return;
  }
  const std::string cell = table.text(row, column);
  field.type.visit(to, [&]<class Number>(Number) {
    std::optional<Number> value = parse_number<Number>(cell);
    if (!value) {
      // A spreadsheet may have saved it again, as 0,5 or 3.0.
      const std::optional<double> number = table.is_missing(row, column) ? NAN : number_in_cell(cell);
      if constexpr (std::is_floating_point_v<Number>) {
        if (number) value = static_cast<Number>(*number);
      } else if (const auto whole = whole_code(number.value_or(NAN))) {
        value = parse_number<Number>(std::to_string(*whole));
      }
    }
    if (!value) return table.refuse(row, column, fmt::format("a number of the type {}", field.type_name()));
    std::memcpy(to, &*value, sizeof(Number));
  });
}

/// A heading as the name of a field. The usual ones may have been given capitals.
std::string field_name(std::string heading) {
  if (usual_field_types().contains(plain_heading(heading)) || plain_heading(heading) == "text")
    return plain_heading(heading);
  const auto is_plain = [](char mark) {
    return (mark >= '0' && mark <= '9') || ((mark | 0x20) >= 'a' && (mark | 0x20) <= 'z');
  };
  std::ranges::replace_if(heading, std::not_fn(is_plain), '_');
  return heading;
}

/// Whether a table that has only one of frame and time, in `column`, goes on as ours do.
bool goes_on_as_written(const Table& table, std::size_t column, std::size_t channels,
                        std::size_t amplitudes) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!parse_number<std::uint32_t>(table.text(row, channels))) return false;
  }
  return channels == column + 1 && amplitudes == column + 2;
}

/// Nothing unless the table has our first four columns, of which frame or time may have been deleted.
/// `rate_hz` is the sidecar's. If it is 0, the columns set it if they can.
std::optional<RecordedEvents> written_csv(const EventInput& input, const InputFile& file,
                                          const std::optional<EventLayout>& stated, double& rate_hz) {
  if (lower_case(file.text()).find("amplitude") == std::string::npos) return {};
  const bool is_described = rate_hz > 0;
  const auto knows = [](std::string_view heading) {
    return usual_field_types().contains(plain_heading(heading));
  };
  const Table table = read_table(
      file, {.content = TableHints::Content::records,
             .knows = knows,
             .has_prose = true,
             .trusts_quotes = is_described || file.text().starts_with("frame,time,channel,amplitude")});
  const std::vector<std::string>& headings = table.headings();
  const auto column_of = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(headings, name, plain_heading) - headings.begin();
  };
  std::vector<std::size_t> columns{column_of("frame"), column_of("channel"), column_of("amplitude")};
  const std::size_t times = column_of("time");
  const bool has_frames = columns[0] < headings.size(), has_times = times < headings.size();
  if (!has_frames) columns[0] = times;
  if (std::ranges::max(columns) == headings.size()) return {};
  if (has_frames && has_times) {
    const FramesAndTimes both(table, columns[0], times);
    if (!is_described && (input.query.rate_hz == 0 || !both.agree_at(input.query.rate_hz)))
      rate_hz = both.rate_hz();
    if (rate_hz == 0) input.require_rate();
    both.check(rate_hz > 0 ? rate_hz : input.rate().hz());
  } else if (!is_described && !goes_on_as_written(table, columns[0], columns[1], columns[2])) {
    return {};
  }
  if (!has_frames && !is_described) rate_hz = input.rate().hz();
  RecordedEvents recorded{.kind = {std::string(event_fields)}};
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const std::string name = field_name(headings[column]);
    // pandas' index has no heading, and the two others follow from the frame.
    if (std::ranges::count(columns, column) > 0 || name.empty() || column == times || name == "source_frame")
      continue;
    recorded.kind.fields += fmt::format(",{}:{}", name, written_type(table, column, name, stated));
    columns.push_back(column);
  }
  const EventLayout layout(recorded.kind.fields);
  check_event_count(file.label(), table.rows(), layout.record_bytes);
  std::vector<std::byte> packed(table.rows() * layout.record_bytes);
  const std::vector<double> counts = table.times(columns[0], has_frames ? 0 : 1, false);
  const Rate rate = has_frames ? Rate() : Rate::from_hz(rate_hz);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::byte* record = &packed[row * layout.record_bytes];
    if (!has_frames) {
      const std::int64_t frame = nearest_frame(counts[row], rate);
      std::memcpy(record, &frame, sizeof frame);
    }
    for (std::size_t index = has_frames ? 0 : 1; index < columns.size(); ++index)
      put_cell(table, row, columns[index], layout.fields[index], record + layout.fields[index].offset);
  }
  unpack_into(recorded, packed);
  return recorded;
}

/// Changes each value of a field beyond those of `Event`, which must have that type.
template <class Number>
void change_field(Events& events, const EventLayout& layout, std::string_view name,
                  const std::function<void(Number&)>& change) {
  const EventLayout::Field* field = layout.find(name);
  if (!field || field->type != NpyType{'i', sizeof(Number)}) return;
  for (std::size_t at = field->offset - sizeof(Event); at < events.more.size();
       at += layout.record_bytes - sizeof(Event)) {
    Number value = 0;
    std::memcpy(&value, &events.more[at], sizeof value);
    change(value);
    std::memcpy(&events.more[at], &value, sizeof value);
  }
}

}  // namespace

void apply_event_sidecar(const EventInput& input, const fs::path& path, RecordedEvents& recorded) {
  constexpr std::int64_t max_frame = std::int64_t{1} << 53;
  const Json document(InputFile("", path)), searched = document["searched"];
  Sidecar sidecar = read_sidecar(document);
  const std::int64_t first_frame = document["first_frame"] ? document["first_frame"].whole(-max_frame) : 0;
  const auto shift = [&](std::int64_t& frame) {
    frame = std::clamp(frame, -2 * max_frame, 2 * max_frame) + first_frame;
  };
  Events& events = recorded.events;
  if (first_frame != 0) {
    for (Event& event : events.records) shift(event.frame);
    for (const std::string_view name : {"onset", "end", "peak"})
      change_field<std::int64_t>(events, EventLayout(recorded.kind.fields), name, shift);
  }
  for (std::size_t index = 0; searched && index < searched.size(); ++index) {
    const std::int64_t first = searched.at(index).at(0).whole(-max_frame);
    recorded.searched.push_back({first + first_frame, searched.at(index).at(1).whole(first) + first_frame});
  }
  for (Fault& loss : sidecar.metadata.losses) {
    loss.first_s += sidecar.signal.rate.seconds(first_frame);
    loss.last_s += sidecar.signal.rate.seconds(first_frame);
  }
  if (!sidecar.is_complete) {
    input.logger.warn_of_loss(
        fmt::format("{} is incomplete: the run that wrote it was cut short", input.label));
  } else if (const Json count = document["events"]; count && count.whole() != std::ssize(events.records)) {
    input.logger.warn(fmt::format("{} has {} events, but was written with {}", input.label,
                                  events.records.size(), count.whole()));
  }
  for (std::string& warning : sidecar.metadata.warnings)
    warning = fmt::format("{}: {}", input.file.filename().string(), warning);
  if (document["units"] && EventLayout(recorded.kind.fields).find("unit"))
    recorded.kind.units =
        std::max<std::size_t>(recorded.kind.units, document["units"].whole(0, limits::derived_channels));
  recorded.signal = std::move(sidecar.signal);
  for (const Channel& channel : recorded.signal.table) sidecar.metadata.names.push_back(channel.name);
  recorded.metadata = std::make_shared<const Metadata>(std::move(sidecar.metadata));
}

std::optional<RecordedEvents> read_written_events(const EventInput& input) {
  const EventQuery& query = input.query;
  const fs::path sidecar = sidecar_path(input.file), info = input.file / "numpysorting_info.json";
  const bool is_sorting = exists_at(info), is_described = is_sidecar(sidecar);
  std::error_code ignored;
  if (fs::is_directory(input.file, ignored) ? !is_sorting : extension_of(input.file) == ".xml") return {};
  if (!is_sorting && !(query.time_column + query.frame_column + query.duration_column + query.code_column +
                       query.text_column)
                          .empty())
    return {};
  if (is_sorting && !exists_at(input.file / "events.npy"))
    fail(ErrorCode::format,
         "{} is a sorting that SpikeInterface has saved; export it for Phy, and read that folder",
         input.label);

  const InputFile file =
      is_sorting ? InputFile("", input.file / "events.npy") : InputFile("location", input.file);
  std::optional<EventLayout> stated;
  if (const std::string fields = is_described ? Json(InputFile("", sidecar))["fields"].text("") : "";
      !fields.empty())
    stated.emplace(fields);
  double rate_hz = is_described ? read_sidecar(Json(InputFile("", sidecar))).signal.rate.hz() : 0;
  std::optional<RecordedEvents> recorded =
      is_npy(file) ? written_npy(input, file) : written_csv(input, file, stated, rate_hz);
  if (!recorded) return {};

  std::size_t& units = recorded->kind.units;
  change_field<std::int32_t>(
      recorded->events, EventLayout(recorded->kind.fields), "unit", [&](std::int32_t& unit) {
        if (std::cmp_greater_equal(unit, limits::derived_channels))
          fail(ErrorCode::format, "{} has the unit {}, which is beyond the limit of {}", input.label, unit,
               limits::derived_channels);
        units = std::max<std::size_t>(units, std::max(unit + 1, 0));
      });
  bool has_lost_start = false;
  if (is_sorting) {
    const Json sorting(InputFile("", info));
    rate_hz = sorting["sampling_frequency"].positive();
    if (EventLayout(recorded->kind.fields).find("unit")) units = std::max(units, sorting["unit_ids"].size());
    if (const fs::path notes = input.file / "annotations.json"; !is_described && exists_at(notes))
      has_lost_start = Json(InputFile("", notes))["first_frame"].number(0) != 0;
  }
  if (is_described) {
    apply_event_sidecar(input, sidecar, *recorded);
    return recorded;
  }
  if (has_lost_start)
    input.logger.warn(fmt::format("{} is missing, so frames count from the start of the run that wrote them",
                                  sidecar.string()));
  if (rate_hz == 0) input.require_rate();
  std::int64_t channels = 1;
  for (const Event& event : recorded->events.records)
    channels = std::max(channels, std::int64_t{event.channel} + 1);
  check_channel_count(channels, limits::derived_channels);
  recorded->signal = {rate_hz > 0 ? Rate::from_hz(rate_hz) : input.rate(),
                      audio_table(channels, SampleFormat::f32)};
  return recorded;
}

}  // namespace dsp
