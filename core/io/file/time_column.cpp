#include "core/io/file/time_column.h"

#include <map>
#include <set>

#include "core/base/text.h"
#include "core/io/file/table.h"

namespace dsp {

TimeColumn time_column(std::string_view heading) {
  static const std::set<std::string, std::less<>> times{
      "t", "time", "times", "onset", "onsets", "onsettime", "start", "starttime", "timestamp", "timestamps"};
  static const std::map<std::string, double> units{
      {"s", 1},           {"sec", 1},         {"seconds", 1},
      {"ms", 1e-3},       {"msec", 1e-3},     {"milliseconds", 1e-3},
      {"us", 1e-6},       {"\u00B5s", 1e-6},  {"\u03BCs", 1e-6},
      {"ns", 1e-9},       {"min", 60},        {"frame", 0},
      {"frames", 0},      {"sample", 0},      {"samples", 0},
      {"sampleindex", 0}, {"samplenumber", 0}};
  const std::string name = plain_heading(heading);
  if (times.contains(name)) return {1, true};
  for (const auto& [unit, unit_s] : units) {
    if (name == unit || (name.ends_with(unit) && times.contains(name.substr(0, name.size() - unit.size()))))
      return {unit_s, true, true};
  }
  const std::string_view words = trimmed(heading, ")] ");
  const auto last = units.find(plain_heading(words.substr(words.find_last_of(" _([/") + 1)));
  return last == units.end() ? TimeColumn{} : TimeColumn{last->second, false, true};
}

std::optional<std::size_t> find_times(const std::vector<std::string>& headings) {
  std::optional<std::size_t> frames;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const TimeColumn meaning = time_column(headings[column]);
    // dspeventsink's `onset` follows its `frame`, and holds frames too.
    if (!meaning.is_named || (headings[column] == "onset" && headings[0] == "frame")) continue;
    if (meaning.unit_s > 0) return column;
    if (!frames) frames = column;
  }
  return frames;
}

}  // namespace dsp
