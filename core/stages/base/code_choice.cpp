#include "core/stages/base/code_choice.h"

#include "core/base/os/wildcard.h"
#include "core/base/text.h"

namespace dsp {

CodeChoice::CodeChoice(std::string_view list) {
  while (!list.empty()) {
    const std::string_view text = take_until(list, ",");
    if (text.empty()) continue;
    const std::size_t dash = text.find('-', 1);
    const auto first = parse_number<std::int64_t>(trimmed(text.substr(0, dash)));
    const auto last = dash == text.npos ? first : parse_number<std::int64_t>(trimmed(text.substr(dash + 1)));
    items_.push_back(first && last ? Item{std::string(text), *first, *last} : Item{std::string(text)});
  }
}

bool CodeChoice::Item::matches(const Marker& marker) const {
  return (first <= marker.code && marker.code <= last) || text == marker.text ||
         (!marker.text.empty() && os::matches_wildcard(text, marker.text));
}

bool CodeChoice::includes(const Marker& marker) const {
  return std::ranges::any_of(items_, [&](const Item& item) { return item.matches(marker); });
}

bool CodeChoice::names(const Marker& marker) const {
  return std::ranges::any_of(
      items_, [&](const Item& item) { return item.first >= item.last && item.matches(marker); });
}

std::vector<std::string> CodeChoice::unmatched_by(std::span<const Marker> markers) const {
  std::vector<std::string> unmatched;
  for (const Item& item : items_) {
    if (std::ranges::none_of(markers, [&](const Marker& marker) { return item.matches(marker); }))
      unmatched.push_back(item.text);
  }
  return unmatched;
}

}  // namespace dsp
