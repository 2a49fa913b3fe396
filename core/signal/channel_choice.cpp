#include "core/signal/channel_choice.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/os/wildcard.h"
#include "core/base/text.h"

namespace dsp {
namespace {

using ChannelTest = std::function<bool(const Channel&)>;

std::optional<ChannelTest> class_named(std::string_view word) {
  static const std::map<std::string_view, ChannelTest> classes{
      {"all", [](const Channel&) { return true; }},
      {"electrodes", [](const Channel& channel) { return channel.kind == ChannelKind::electrode; }},
      {"analog", [](const Channel& channel) { return channel.kind == ChannelKind::analog; }},
      {"digital", [](const Channel& channel) { return channel.kind == ChannelKind::digital; }},
      {"usable", [](const Channel& channel) { return channel.usable; }},
      {"unusable", [](const Channel& channel) { return !channel.usable; }}};
  const auto found = classes.find(word);
  return found == classes.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::size_t> channels_named(std::string_view item, const ChannelTable& table) {
  auto found = channels_where(table, [&](const Channel& channel) { return channel.name == item; });
  if (!found.empty()) return found;
  if (item.starts_with("group:")) {
    const auto group = parse_number<std::int32_t>(item.substr(6));
    return channels_where(table, [&](const Channel& channel) { return group && channel.group == group; });
  }
  return channels_where(table, [pattern = std::string(item)](const Channel& channel) {
    return os::matches_wildcard(pattern, channel.name);
  });
}

}  // namespace

std::vector<std::size_t> choose_channels(std::string_view property, std::string_view list,
                                         const ChannelTable& table) {
  std::vector<std::size_t> chosen;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view item = take_until(rest, ",");
    std::vector<std::size_t> more;
    if (item.find_first_not_of("0123456789- ") == std::string_view::npos) {
      more = parse_channel_list(property, item, table.size());
    } else if (const auto test = class_named(item)) {
      more = channels_where(table, *test);
    } else if (more = channels_named(item, table); more.empty()) {
      fail(ErrorCode::settings,
           "{}={}: no channel is {}; they are {} to {}. A list takes indices, ranges such as 0-95, names, "
           "group:N, electrodes, analog, digital, usable, unusable or all",
           property, list, item, table.front().name, table.back().name);
    }
    chosen.insert(chosen.end(), more.begin(), more.end());
    if (!chosen.empty()) check_channel_count(std::ssize(chosen), limits::derived_channels);
  }
  return chosen;
}

std::optional<std::size_t> find_channel(std::string_view item, const ChannelTable& table) {
  const auto index = parse_number<std::size_t>(item);
  const std::size_t place = index ? *index : std::ranges::find(table, item, &Channel::name) - table.begin();
  return place < table.size() ? std::optional(place) : std::nullopt;
}

std::vector<std::size_t> channels_where(const ChannelTable& table, const ChannelTest& holds) {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (holds(table[index])) found.push_back(index);
  }
  return found;
}

ChannelTable subset(const ChannelTable& table, std::span<const std::size_t> channels) {
  ChannelTable part;
  for (const std::size_t index : channels) part.push_back(table[index]);
  return part;
}

}  // namespace dsp
