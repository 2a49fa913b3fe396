// Reads events from a table, such as the events.tsv of BIDS, or from a plain list of times.
#include <fmt/ranges.h>

#include <set>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/file/table_file.h"
#include "core/io/file/time_column.h"

namespace dsp {
namespace {

using Headings = std::initializer_list<std::string_view>;

// Each in order of preference, as `plain_heading` gives them.
const Headings duration_headings{"duration", "durations"};
const Headings end_headings{"end", "stop", "offset", "endtime", "stoptime", "offsettime"};
const Headings code_headings{"code", "value", "eventid", "eventcode", "trigger", "unit", "clusterid"};
const Headings text_headings{"text",  "trialtype", "description", "annotation", "label", "condition",
                             "event", "eventtype", "marker",      "stimulus",   "type",  "name"};

/// "duration" for "Duration (ms)".
std::string without_unit(std::string_view heading) {
  const std::string_view words = trimmed(heading, ")] ");
  const std::string name =
      plain_heading(time_column(heading).has_unit ? words.substr(0, words.find_last_of(" _([/")) : heading);
  return name.ends_with("in") && heading.find(" in ") != std::string_view::npos
             ? name.substr(0, name.size() - 2)
             : name;
}

/// A plain array as a table with the headings "column1" and so on.
Table array_as_table(const EventInput& input, const Array& array, const TableHints& hints) {
  const std::size_t width =
      array.shape.size() < 2 || array.values.empty() ? 1 : array.values.size() / array.shape.at(0);
  const bool is_told = !input.query.time_column.empty() || !input.query.frame_column.empty();
  if (!is_told && (width > 1 || read_npy_header(InputFile("", input.file)).type.kind != 'f'))
    fail(
        ErrorCode::settings,
        "{} is an array of {}, which may be seconds or frames; set time-column=1, or frame-column=1 and rate",
        input.label, width > 1 ? describe_shape(array.shape) : "integers");
  std::string text;
  for (std::size_t column = 1; column <= width; ++column) text += fmt::format("column{}\t", column);
  for (std::size_t index = 0; const double value : array.values)
    fmt::format_to(std::back_inserter(text), "{}{}", index++ % width == 0 ? '\n' : '\t', value);
  return {input.label, std::move(text), hints};
}

Table open_event_table(const EventInput& input) {
  const EventQuery& query = input.query;
  std::set<std::string, std::less<>> known;
  for (const Headings& headings : {duration_headings, code_headings, text_headings})
    for (const std::string_view heading : headings) known.emplace(heading);
  for (const std::string& named :
       {query.time_column, query.frame_column, query.duration_column, query.code_column, query.text_column}) {
    if (!named.empty() && !parse_number<int>(named)) known.insert(plain_heading(named));
  }
  const auto knows = [&](std::string_view heading) {
    return time_column(heading).is_named || known.contains(plain_heading(heading));
  };
  const TableHints hints{.content = TableHints::Content::times, .knows = knows, .has_prose = true};
  const InputFile file("location", input.file);
  const std::optional<Array> array = read_npy_array(file);
  return array ? array_as_table(input, *array, hints) : read_table(file, hints);
}

/// What each column is for.
class ColumnRoles {
 public:
  using Column = std::optional<std::size_t>;

  ColumnRoles(const EventQuery& query, const Table& table) : table_(table) {
    if (!query.time_column.empty() && !query.frame_column.empty())
      fail(ErrorCode::settings, "time-column and frame-column are both set; choose one");
    const Column frames = named("frame-column", query.frame_column);
    time = frames ? frames : named("time-column", query.time_column);
    duration = named("duration-column", query.duration_column);
    code = named("code-column", query.code_column);
    text = named("text-column", query.text_column);
    if (!time) time = table.columns() == 1 ? 0 : find_times(table.headings());
    if (!time)
      fail(ErrorCode::settings,
           "{} has no column named time, onset or frame; set time-column or frame-column to {}",
           table.label(), choices());
    used_.insert(*time);
    time_unit_s = frames ? 0 : unit_s(*time, 1);
    if (!duration) duration = usual(duration_headings);
    if (!duration) end = usual(end_headings);
    if (!code) code = usual(code_headings);
    if (!text) text = usual(text_headings);
  }

  /// The unit that a column's heading gives, in seconds, or 0 for frames.
  [[nodiscard]] double unit_s(std::size_t column, double otherwise) const {
    if (table_.headings().empty()) return otherwise;
    const TimeColumn meaning = time_column(table_.headings()[column]);
    return meaning.has_unit ? meaning.unit_s : otherwise;
  }

  [[nodiscard]] std::vector<std::string> unused() const {
    std::vector<std::string> names;
    for (std::size_t column = 0; column < table_.columns(); ++column) {
      std::string name = table_.headings().empty() ? std::to_string(column + 1) : table_.headings()[column];
      if (!used_.contains(column) && !name.empty()) names.push_back(utf8(code_points(name)));
    }
    return names;
  }

  Column time, duration, end, code, text;
  /// 0 for frames.
  double time_unit_s;

 private:
  [[nodiscard]] std::string choices() const {
    return table_.headings().empty()
               ? fmt::format("a number from 1 to {}", table_.columns())
               : utf8(code_points(fmt::format("one of: {}", fmt::join(table_.headings(), ", "))));
  }

  Column named(std::string_view property, const std::string& name) {
    if (name.empty()) return {};
    const std::vector<std::string>& headings = table_.headings();
    std::size_t column = std::ranges::find(headings, name) - headings.begin();
    if (column == headings.size())
      column = std::ranges::find(headings, plain_heading(name), plain_heading) - headings.begin();
    if (column == headings.size()) column = parse_number<std::size_t>(name).value_or(0) - 1;
    if (column >= table_.columns())
      fail(ErrorCode::settings, "{}={} is no column of {}; set it to {}", property, name, table_.label(),
           choices());
    return *used_.insert(column).first;
  }

  Column usual(const Headings& wanted) {
    for (const std::string_view name : wanted) {
      for (std::size_t column = 0; column < table_.headings().size(); ++column) {
        if (without_unit(table_.headings()[column]) == name && used_.insert(column).second) return column;
      }
    }
    return {};
  }

  const Table& table_;
  std::set<std::size_t> used_;
};

std::vector<double> durations_s(const Table& table, const ColumnRoles& roles,
                                const std::vector<double>& times, Rate rate) {
  const ColumnRoles::Column column = roles.duration ? roles.duration : roles.end;
  if (!column) return std::vector<double>(table.rows());
  const auto in_seconds = [&](double unit_s) { return unit_s > 0 ? unit_s : 1 / rate.hz(); };
  const double unit_s = roles.unit_s(*column, roles.time_unit_s);
  std::vector<double> durations = table.times(*column, unit_s);
  for (std::size_t row = 0; row < durations.size(); ++row) {
    double& duration = durations[row];
    duration =
        duration * in_seconds(unit_s) - (roles.duration ? 0 : times[row] * in_seconds(roles.time_unit_s));
    if (duration < 0) table.refuse(row, *column, roles.duration ? "a duration" : "after the event's start");
    if (std::isnan(duration)) duration = 0;
  }
  return durations;
}

/// A cell under the codes that is no whole number counts as text.
void describe_row(const Table& table, const ColumnRoles& roles, std::size_t row, Marker& marker) {
  // "NA" may be a syllable, so only the words of BIDS and Excel stand for no text.
  if (roles.text) marker.text = table.text(row, *roles.text);
  if (marker.text == "n/a" || marker.text == "#N/A" || marker.text == "#NV") marker.text.clear();
  if (!roles.code || table.is_missing(row, *roles.code)) return;
  const std::string cell = table.text(row, *roles.code);
  const std::optional<std::int64_t> exact = parse_number<std::int64_t>(cell);
  marker.code = exact ? *exact : whole_code(number_in_cell(cell).value_or(NAN)).value_or(no_code);
  if (marker.code == no_code && !cell.empty()) marker.text += (marker.text.empty() ? "" : "/") + cell;
}

}  // namespace

RecordedEvents read_event_table(const EventInput& input) {
  const Table table = open_event_table(input);
  MarkerLists lists;
  lists.channel_of(input.file.stem());
  if (table.rows() == 0) return input.pack(std::move(lists));
  if (table.has_doubtful_header())
    input.logger.warn(table.label() +
                      " starts with 0, which is taken for pandas' header; write a time as 0.0");
  if (table.rows() == 1 && table.columns() > 1 && table.headings().empty() &&
      input.query.time_column.empty() && input.query.frame_column.empty())
    fail(ErrorCode::settings,
         "{} is one row, which may be one event or many; put each time on a line of its own, or set "
         "time-column",
         input.label);
  const ColumnRoles roles(input.query, table);
  if (roles.time_unit_s == 0 || (roles.duration && roles.unit_s(*roles.duration, 1) == 0))
    input.require_rate();
  const Rate rate = input.rate();
  const std::vector<double> times = table.times(*roles.time, roles.time_unit_s),
                            durations = durations_s(table, roles, times, rate);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (std::isnan(times[row])) continue;
    const std::int64_t frame = roles.time_unit_s > 0 ? nearest_frame(times[row] * roles.time_unit_s, rate)
                                                     : Rate().frames(times[row]);
    describe_row(table, roles, row, lists.markers.emplace_back(Marker{frame, 0, 1, no_code, durations[row]}));
  }
  if (const std::size_t missing = table.rows() - lists.markers.size(); missing > 0)
    input.logger.warn_of_loss(
        fmt::format("{} has {} rows without a time, which are left out", input.label, missing));
  if (const std::vector<std::string> unused = roles.unused(); !unused.empty())
    input.logger.inform(
        fmt::format("{}: these columns are not read: {}; code-column and text-column choose others",
                    input.label, fmt::join(unused, ", ")));
  return input.pack(std::move(lists));
}

}  // namespace dsp
