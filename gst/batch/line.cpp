#include "gst/batch/line.h"

#include <fmt/ranges.h>
#include <glib.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/engine/launch_line.h"
#include "core/io/history/secrets.h"
#include "gst/dsp/owned.h"

namespace dsp::batch {
namespace {

/// Removes what the pattern matches at the start of `text`, and returns its first group.
std::optional<std::string> take_match(std::string_view& text, const char* pattern) {
  const std::unique_ptr<GRegex, void (*)(GRegex*)> regex(
      g_regex_new(pattern, static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_ANCHORED | G_REGEX_DOTALL),
                  {}, nullptr),
      g_regex_unref);
  const std::string subject(text);
  GMatchInfo* found = nullptr;
  const bool matches = g_regex_match(regex.get(), subject.c_str(), {}, &found);
  const std::unique_ptr<GMatchInfo, void (*)(GMatchInfo*)> match(found, g_match_info_free);
  if (!matches) return std::nullopt;
  std::string group = gst::own(g_match_info_fetch(found, 1)).get();
  int length = 0;
  g_match_info_fetch_pos(found, 0, nullptr, &length);
  text.remove_prefix(length);
  return group;
}

std::vector<std::string> words_of(const Line& line) {
  std::vector<std::string> words;
  for (const Item& item : line) {
    words.push_back(item.word);
    for (const auto& [name, value] : item.properties) words.push_back(name + "=" + quoted_for_launch(value));
  }
  return words;
}

}  // namespace

bool Item::is_element() const {
  return std::ranges::all_of(
      word, [](char letter) { return g_ascii_isalnum(letter) || letter == '_' || letter == '-'; });
}

std::optional<std::string> Item::get(std::string_view name) const {
  const auto found = std::ranges::find(properties, name, &Property::name);
  return found == properties.end() ? std::nullopt : std::optional(found->value);
}

void Item::set(const std::string& name, const std::string& value) {
  std::erase_if(properties, [&](const Property& property) { return property.name == name; });
  if (!value.empty()) properties.push_back({name, value});
}

bool Item::writes(const Property& property) const {
  const bool is_file = property.value != "/dev/null" && property.value.find("://") == std::string::npos;
  return is_file && (property.name == "save-file" || (is_sink() && property.name == "location"));
}

Line parse_line(std::string_view text) {
  constexpr const char* setting =
      R"re(([\w:-]+\s*=\s*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|[^\s!])*)))re";
  // The shell would have taken the quotes off these.
  constexpr const char* caps = R"re(["']?(\w+/[^!]*?)["']?\s*(?=!|$))re";
  Line line;
  while (take_match(text, R"(((?:\s|\\\r?\n)*))") && !text.empty()) {
    const bool has_element = !line.empty() && line.back().is_element();
    if (const auto written = has_element ? take_match(text, setting) : std::nullopt) {
      const WrittenElement element = split_launch_line(line.back().word + " " + *written).at(0);
      const auto [name, value] = element.properties.empty()
                                     ? std::pair<std::string, std::string>("name", element.name)
                                     : element.properties[0];
      line.back().set(name, value);
    } else {
      const auto word = take_match(text, caps);
      line.push_back({word ? *word : take_match(text, R"((!|[^\s!]+))").value_or("")});
    }
  }
  return line;
}

Line without_secrets(Line line) {
  for (Item& item : line) {
    if (item.word.starts_with("dsp")) continue;
    // The caps of an encrypted stream hold its key.
    if (item.word.find("key=") != std::string::npos)
      item.word.resize(std::min(item.word.find(','), item.word.size()));
    std::erase_if(item.properties, [](const Property& property) {
      return is_secret(property.name) || property.value.find("key=(") != std::string::npos;
    });
    for (auto& [name, value] : item.properties) {
      const bool is_address =
          name == "proxy" || (value.find("://") != std::string::npos && value.find("://") < value.find(' '));
      value = is_address ? public_address(value) : with_public_addresses(value);
    }
  }
  return line;
}

std::string text_of(const Line& line) { return fmt::format("{}", fmt::join(words_of(line), " ")); }

std::string command_for(const Line& line) {
  std::string command = "gst-launch-1.0 -e -q";
  for (const std::string& word : words_of(line)) {
    const bool is_plain = g_regex_match_simple(R"(^([\w./,:=+-]+|!)\z)", word.c_str(), G_REGEX_RAW, {});
    command += " " + (is_plain ? word : gst::own(g_shell_quote(word.c_str())).get());
  }
  return command;
}

}  // namespace dsp::batch
