// Reads contact positions from a table, written by hand, by a spreadsheet, by pandas or as BIDS'
// electrodes.tsv. Each row is a contact. Either a header names the columns, or there are just two, x and y.

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/file/table_file.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

namespace files = std::filesystem;

const std::map<std::string, double, std::less<>>& micrometres_by_unit() {
  static const std::map<std::string, double, std::less<>> units{{"um", 1},   {"\u00B5m", 1}, {"\u03BCm", 1},
                                                                {"mm", 1e3}, {"cm", 1e4},    {"m", 1e6}};
  return units;
}

struct PositionColumn {
  std::string meaning;
  /// The factor that converts the column to µm, if its heading has a unit.
  std::optional<double> scale;
  std::size_t index = 0;
};

/// "X (mm)" is x, with a scale of 1000.
std::optional<PositionColumn> position_column(std::string_view heading) {
  static const std::map<std::string, std::vector<std::string>> spellings{
      {"x", {"x", "xc", "xcoords", "xpos"}},
      {"y", {"y", "yc", "ycoords", "ypos"}},
      {"z", {"z"}},
      {"name", {"name", "channelname", "label"}},
      {"group", {"group", "shank", "shankids", "kcoords"}},
      {"channel", {"channel"}},
      {"index", {"channelindex", "devicechannelindices"}},
      {"usable", {"usable", "connected"}},
      {"unit", {"siunits"}}};
  const std::string name = plain_heading(heading);
  for (const auto& [meaning, words] : spellings) {
    for (const std::string& word : words) {
      if (name == word) return PositionColumn{meaning};
      if (!name.starts_with(word) || meaning.size() > 1) continue;
      const auto unit = micrometres_by_unit().find(name.substr(word.size()));
      if (unit != micrometres_by_unit().end()) return PositionColumn{meaning, unit->second};
    }
  }
  return std::nullopt;
}

bool is_bids(const files::path& path) { return path.filename().string().ends_with("_electrodes.tsv"); }

/// BIDS keeps the unit in a coordsystem.json, whose name may lack some of the table's entities, such as the
/// run.
std::optional<double> bids_scale(const files::path& path) {
  const std::string table = "_" + path.filename().string();
  if (!table.ends_with("_electrodes.tsv")) return std::nullopt;
  files::path best;
  for (const files::path& other : folder_entries(files::absolute(path).parent_path(), 100000)) {
    const std::string name = other.filename().string();
    std::string_view rest = name;
    while (!rest.empty() && rest != "coordsystem.json") {
      if (table.find(fmt::format("_{}_", take_until(rest, "_"))) == std::string::npos) rest = "";
    }
    if (!rest.empty() && other.native().size() > best.native().size()) best = other;
  }
  if (best.empty()) return std::nullopt;
  const Json system(InputFile("", best));
  for (const char* kind : {"EEG", "iEEG", "EMG", "Microephys"}) {
    const auto unit = micrometres_by_unit().find(system[fmt::format("{}CoordinateUnits", kind)].text(""));
    if (unit != micrometres_by_unit().end()) return unit->second;
  }
  return std::nullopt;
}

class PositionsTable {
 public:
  PositionsTable(const files::path& path, const InputFile& file, std::span<const Channel> channels)
      : path_(path),
        channels_(channels),
        table_(read_table(
            file, {TableHints::Content::records,
                   [](std::string_view heading) { return position_column(heading).has_value(); },
                   static_cast<std::size_t>(std::ranges::count_if(channels, &Channel::is_electrode))})) {
    for (std::size_t index = 0; index < channels.size(); ++index)
      by_name_.emplace(channels[index].name, index);
    for (std::size_t index = 0; index < table_.headings().size(); ++index) {
      auto column = position_column(table_.headings()[index]);
      if (!column) continue;
      column->index = index;
      if (!columns_.emplace(column->meaning, *column).second)
        fail(ErrorCode::format, "{} has two columns for {}; keep one", table_.label(), column->meaning);
    }
    // Three bare columns would be ambiguous: x, y, z; x, y, shank; or channel, x, y.
    if (table_.headings().empty() && table_.columns() == 2) columns_ = {{"x", {}}, {"y", {.index = 1}}};
    if (!has("x") || !has("y")) {
      fail(ErrorCode::format,
           "{} has no header that names the columns x and y, and is not two columns of numbers; add one such "
           "as channel,x,y,group",
           table_.label());
    }
    if (table_.rows() > limits::channels)
      fail(ErrorCode::format, "{} has more rows than the limit of {}", table_.label(), limits::channels);
  }

  [[nodiscard]] Contacts read() const {
    std::vector<double> x = coordinates("x"), y = coordinates("y"), z(table_.rows());
    if (has("z")) z = coordinates("z");
    // In a flat layout, z may be left out.
    if (std::ranges::all_of(z, [](double value) { return std::isnan(value); })) z.assign(z.size(), 0);
    const double scale = columns_.at("x").scale ? *columns_.at("x").scale : implied_scale({&x, &y, &z});
    const auto scale_of = [&](const char* axis) {
      return has(axis) ? columns_.at(axis).scale.value_or(scale) : scale;
    };

    Contacts contacts;
    std::vector<std::string> groups;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const Position position{x[row] * scale, y[row] * scale_of("y"), z[row] * scale_of("z")};
      const bool is_placed = !std::isnan(position.x_um + position.y_um + position.z_um);
      contacts.all.push_back({position, {}, channel(row, is_placed), is_placed && is_usable(row)});
      if (has("group")) groups.push_back(text(row, "group"));
    }
    for (std::size_t index = 0; const std::int32_t group : number_groups(groups))
      contacts.all[index++].group = group;
    return contacts;
  }

 private:
  [[nodiscard]] bool has(const char* meaning) const { return columns_.contains(meaning); }

  [[nodiscard]] std::string text(std::size_t row, const char* meaning) const {
    return table_.text(row, columns_.at(meaning).index);
  }

  [[noreturn]] void refuse(std::size_t row, const char* meaning, std::string_view wanted) const {
    table_.refuse(row, columns_.at(meaning).index, wanted);
  }

  /// NaN where a contact has no position.
  [[nodiscard]] std::vector<double> coordinates(const char* axis) const {
    std::vector<double> values = table_.numbers(columns_.at(axis).index, true);
    std::optional<std::size_t> unclear;
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::string cell = text(row, axis);
      const std::size_t comma = cell.find(',');
      if (comma == std::string::npos) continue;
      if (cell.size() != comma + 4 || std::abs(values[row]) < 1) return values;
      unclear = row;
    }
    if (unclear)
      refuse(*unclear, axis, "clear: it may be decimals or thousands; write a point, or drop the comma");
    return values;
  }

  /// The factor to µm where the headings give no unit.
  [[nodiscard]] double implied_scale(std::initializer_list<const std::vector<double>*> axes) const {
    if (has("unit") && table_.rows() > 0) {
      const auto unit = micrometres_by_unit().find(text(0, "unit"));
      if (unit == micrometres_by_unit().end()) refuse(0, "unit", "um, mm, cm or m");
      return unit->second;
    }
    if (const auto scale = bids_scale(path_)) return *scale;
    double extent = 0;
    for (const std::vector<double>* values : axes) {
      double low = HUGE_VAL, high = -HUGE_VAL;
      for (const double value : *values) {
        low = std::fmin(low, value);
        high = std::fmax(high, value);
      }
      extent = std::max(extent, high - low);
    }
    // No array is smaller than a micrometre. Below half a unit and in three dimensions, it is a head in
    // metres.
    const bool is_tiny = extent > 0 && extent < 0.5;
    if (is_tiny && has("z")) return 1e6;
    if (is_tiny || is_bids(path_)) {
      fail(ErrorCode::format,
           "{} does not say in which unit its positions are; {}give it in the header, as in x (mm)",
           table_.label(), is_bids(path_) ? "put its coordsystem.json beside it, or " : "");
    }
    return 1;
  }

  [[nodiscard]] std::optional<std::int64_t> channel(std::size_t row, bool is_placed) const {
    const char* meaning = has("index") ? "index" : has("channel") ? "channel" : "name";
    if (!has(meaning) && (table_.row_names().empty() || !by_name_.contains(table_.row_names()[0])))
      return std::nullopt;
    const std::string name = has(meaning) ? text(row, meaning) : table_.row_names()[row];
    const std::size_t* const named = by_name_.count(name) == 1 ? &by_name_.find(name)->second : nullptr;
    if (const auto index = number_in_cell(name); index && (has("index") || has("channel"))) {
      if (*index != std::floor(*index) || *index < -1 || *index > 0x1p31)
        refuse(row, meaning, "an index from 0");
      if (!has("index") && !has("name") && named && static_cast<double>(*named) != *index)
        refuse(row, meaning,
               "clear: it may be a channel's index or its name; head the column channel_index or name");
      return static_cast<std::int64_t>(*index);
    }
    // BIDS also lists the reference, the ground and the electrodes of other signals.
    const bool is_foreign = named ? !channels_[*named].is_electrode() : !by_name_.contains(name);
    if (is_foreign && (!is_placed || path_.filename().string().ends_with("electrodes.tsv"))) return -1;
    if (!named) {
      fail(ErrorCode::format,
           "{} has {}, which is not the name of one of the recording's channels, such as {}", table_.label(),
           json_string(name.substr(0, 40)), channels_[0].name);
    }
    return *named;
  }

  [[nodiscard]] bool is_usable(std::size_t row) const {
    const std::string word = has("usable") ? lower_case(text(row, "usable")) : "1";
    if (word == "true" || word == "yes" || number_in_cell(word) == 1) return true;
    if (word != "false" && word != "no" && number_in_cell(word) != 0)
      refuse(row, "usable", "1 or 0, or true or false");
    return false;
  }

  files::path path_;
  std::span<const Channel> channels_;
  Table table_;
  std::multimap<std::string, std::size_t> by_name_;
  std::map<std::string, PositionColumn, std::less<>> columns_;
};

}  // namespace

Contacts read_positions_csv(const files::path& path, const InputFile& file,
                            std::span<const Channel> channels) {
  return PositionsTable(path, file, channels).read();
}

}  // namespace dsp
