// The .prb files of Klusta, SpyKING CIRCUS and probeinterface: Python that assigns `channel_groups`. Each
// group lists its `channels`, and has a `geometry` with the position of each in µm.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/io/file/python_source.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

using Kind = PythonValue::Kind;

/// A geometry is a dictionary by channel, or a list in which the channel is the index.
std::map<double, const PythonValue*> places_by_channel(const PythonValue& geometry) {
  std::map<double, const PythonValue*> places;
  for (std::size_t index = 0; index < geometry.items.size(); ++index) {
    if (geometry.kind == Kind::list) {
      places[static_cast<double>(index)] = &geometry.items[index];
    } else if (geometry.keys[index].kind == Kind::number && std::isfinite(geometry.keys[index].number)) {
      places[geometry.keys[index].number] = &geometry.items[index];
    }
  }
  return places;
}

std::optional<Position> position_in(const PythonValue& place) {
  const std::vector<PythonValue>& axes = place.items;
  if (axes.size() < 2 || axes.size() > 3 ||
      std::cmp_not_equal(std::ranges::count(axes, Kind::number, &PythonValue::kind), axes.size()))
    return std::nullopt;
  return Position{axes[0].number, axes[1].number, axes.size() > 2 ? axes[2].number : 0};
}

}  // namespace

Contacts read_prb(const InputFile& file) {
  const PythonValue variables = read_python_variables(file);
  const PythonValue* groups = variables.find("channel_groups");
  if (!groups || groups->kind != Kind::dictionary)
    fail(ErrorCode::format, "{} lacks the dictionary channel_groups, which a .prb file has", file.label());
  std::vector<std::string> names;
  for (const PythonValue& key : groups->keys) names.push_back(key.text);
  const std::vector<std::int32_t> numbers = number_groups(names);

  Contacts contacts;
  for (std::size_t group = 0; group < names.size(); ++group) {
    const PythonValue *channels = groups->items[group].find("channels"),
                      *geometry = groups->items[group].find("geometry");
    if (!channels || channels->kind != Kind::list || !geometry)
      fail(ErrorCode::format, "{}: group {:.30} lacks its list of channels or its geometry", file.label(),
           names[group]);
    const auto places = places_by_channel(*geometry);
    for (const PythonValue& channel : channels->items) {
      const double index = channel.number;
      const bool is_index =
          channel.kind == Kind::number && index >= 0 && index < 0x1p31 && index == std::floor(index);
      const auto position =
          is_index && places.contains(index) ? position_in(*places.at(index)) : std::nullopt;
      if (!position) {
        fail(ErrorCode::format, "{}: the geometry of group {:.30} has no x and y for channel {:.30}",
             file.label(), names[group], channel.text);
      }
      contacts.all.push_back({*position, numbers[group], static_cast<std::int64_t>(index)});
    }
  }
  return contacts;
}

}  // namespace dsp
