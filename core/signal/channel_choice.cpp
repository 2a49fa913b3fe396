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

using Indices = std::vector<std::size_t>;

constexpr std::string_view by_index = "index:", by_name = "name:";

bool is_numeric(std::string_view item) {
  return item.find_first_not_of("0123456789- ") == std::string_view::npos;
}

/// "3" or "0-95", as its first and last number.
std::optional<std::pair<std::size_t, std::size_t>> range_in(std::string_view item) {
  const bool has_dash = item.find('-') != std::string_view::npos;
  const auto first = parse_number<std::size_t>(take_until(item, "-"));
  const auto last = has_dash ? parse_number<std::size_t>(trimmed(item)) : first;
  return first && last && *first <= *last ? std::optional(std::pair(*first, *last)) : std::nullopt;
}

class ChannelNames {
 public:
  explicit ChannelNames(const ChannelTable& table) {
    for (std::size_t index = 0; index < table.size(); ++index) channels_[table[index].name].push_back(index);
  }

  /// The channels of this name. A range stands for the names of all its numbers, if each is one.
  [[nodiscard]] Indices find(std::string_view item) const {
    if (const auto found = channels_.find(item); found != channels_.end()) return found->second;
    const auto range = range_in(item);
    Indices all;
    for (std::size_t step = 0; range && step <= range->second - range->first; ++step) {
      const auto found = channels_.find(std::to_string(range->first + step));
      if (found == channels_.end()) return {};
      all.insert(all.end(), found->second.begin(), found->second.end());
    }
    return all;
  }

 private:
  std::map<std::string_view, Indices> channels_;
};

[[noreturn]] void refuse_name_or_index(std::string_view property, std::string_view list,
                                       std::string_view item) {
  fail(
      ErrorCode::settings,
      "{0}={1}: {2} could mean channels by name or by index from 0, which are different channels here; write "
      "name:{2} or index:{2}",
      property, list, item);
}

/// Whether the bare numbers of a list are names. Throws if they could as well be the indices of other
/// channels.
bool are_numbers_names(std::string_view property, std::string_view list, const ChannelNames& names,
                       std::size_t channels) {
  bool are_indices = true;
  std::optional<std::string_view> unclear;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view item = take_until(rest, ",");
    if (!is_numeric(item)) continue;
    const Indices named = names.find(item);
    if (named.empty()) return false;
    const auto range = range_in(item);
    are_indices = are_indices && range && range->second < channels;
    if (are_indices && !unclear && named != parse_channel_list(property, item, channels)) unclear = item;
  }
  if (are_indices && unclear) refuse_name_or_index(property, list, *unclear);
  return !are_indices;
}

Indices channels_matching(std::string_view item, const ChannelNames& names, const ChannelTable& table) {
  if (Indices found = names.find(item); !found.empty()) return found;
  if (item.starts_with("group:")) {
    const auto group = parse_number<std::int32_t>(item.substr(6));
    return channels_where(table, [&](const Channel& channel) { return group && channel.group == group; });
  }
  if (item.starts_with(by_name)) {
    item.remove_prefix(by_name.size());
    if (Indices found = names.find(item); !found.empty()) return found;
  }
  return channels_where(table, [pattern = std::string(item)](const Channel& channel) {
    return os::matches_wildcard(pattern, channel.name);
  });
}

}  // namespace

std::vector<std::size_t> choose_channels(std::string_view property, std::string_view list,
                                         const ChannelTable& table) {
  if (list.empty()) return {};
  const ChannelNames names(table);
  const bool are_names = are_numbers_names(property, list, names, table.size());
  Indices chosen;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view item = take_until(rest, ",");
    Indices more;
    if (is_numeric(item) && !are_names) {
      more = parse_channel_list(property, item, table.size());
    } else if (item.starts_with(by_index)) {
      more = parse_channel_list(property, item.substr(by_index.size()), table.size());
    } else if (const auto test = class_named(item)) {
      more = channels_where(table, *test);
    } else if (more = channels_matching(item, names, table); more.empty()) {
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

std::optional<std::size_t> find_channel(std::string_view property, std::string_view list,
                                        std::string_view item, const ChannelTable& table) {
  const auto within = [&](std::optional<std::size_t> index) {
    return index && *index < table.size() ? index : std::nullopt;
  };
  if (item.starts_with(by_index)) return within(parse_number<std::size_t>(item.substr(by_index.size())));
  const auto index = within(parse_number<std::size_t>(item));
  if (index && table[*index].name == item) return index;
  const std::string_view name = item.substr(item.starts_with(by_name) ? by_name.size() : 0);
  const auto named = within(std::ranges::find(table, name, &Channel::name) - table.begin());
  if (index && named) refuse_name_or_index(property, list, item);
  return index ? index : named;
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
