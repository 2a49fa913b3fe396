#include "core/engine/launch_line.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/option_store.h"

namespace dsp {
namespace {

constexpr std::string_view white_space = " \t\r\n";

/// Removes `symbol` and the white space before it, if the text goes on with that.
bool take_symbol(std::string_view& text, char symbol) {
  text = trimmed(text);
  const bool is_found = text.starts_with(symbol);
  if (is_found) text.remove_prefix(1);
  return is_found;
}

/// Removes the next word, which ends at white space or at one of `ends`, and returns it without its quotes.
std::string take_word(std::string_view& text, std::string_view ends) {
  text = trimmed(text);
  const std::string_view whole = text;
  const char quote = take_symbol(text, '"') ? '"' : take_symbol(text, '\'') ? '\'' : '\0';
  const auto is_end = [&](char letter) {
    if (quote != '\0') return letter == quote;
    return white_space.find(letter) != std::string_view::npos || ends.find(letter) != std::string_view::npos;
  };
  std::string word;
  for (; !text.empty() && !is_end(text.front()); text.remove_prefix(1)) {
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    word += text.front();
  }
  if (quote != '\0' && !take_symbol(text, quote))
    fail(ErrorCode::settings, "the quote in {} is not closed", whole);
  return word;
}

void take_properties(std::string_view& line, WrittenElement& element) {
  while (!trimmed(line).empty() && !trimmed(line).starts_with('!')) {
    const std::string key = take_word(line, "!=");
    if (!take_symbol(line, '='))
      fail(ErrorCode::settings, "{} has no value; write option=value, and ! between two stages", key);
    const std::string text = take_word(line, "!");
    if (key == "name") {
      element.name = text;
    } else {
      element.properties.emplace_back(key, text);
    }
  }
}

template <class Work>
void on_behalf_of(const std::string& name, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

}  // namespace

void StageSpec::set(std::string_view option, const OptionValue& value) {
  const std::size_t index = OptionStore(info->options).index_of(option);
  info->options[index].check(value);
  values[index] = value;
}

StageSpec WrittenElement::as_stage() const {
  const StageInfo& info = stage_named(factory);
  StageSpec stage{&info, name, OptionValues(info.options.size())};
  const OptionStore known(info.options);
  on_behalf_of(name, [&] {
    for (const auto& [key, text] : properties) {
      const std::size_t index = known.index_of(key);
      stage.values[index] = info.options[index].parse(text);
    }
  });
  return stage;
}

std::vector<WrittenElement> split_launch_line(std::string_view line) {
  std::vector<WrittenElement> elements;
  do {
    const std::string factory = take_word(line, "!");
    if (factory.empty()) fail(ErrorCode::settings, "stage {} of the line is empty", elements.size() + 1);
    WrittenElement element{
        factory,
        fmt::format("{}{}", factory, std::ranges::count(elements, factory, &WrittenElement::factory))};
    on_behalf_of(element.name, [&] { take_properties(line, element); });
    if (std::ranges::count(elements, element.name, &WrittenElement::name) > 0)
      fail(ErrorCode::settings, "two stages are named {}", element.name);
    elements.push_back(std::move(element));
  } while (take_symbol(line, '!'));
  return elements;
}

std::vector<StageSpec> parse_launch_line(std::string_view line) {
  std::vector<StageSpec> stages;
  for (const WrittenElement& element : split_launch_line(line)) stages.push_back(element.as_stage());
  return stages;
}

std::string quoted_for_launch(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::unique_ptr<Op> make_op(std::string_view line, const OpContext& context) {
  const std::vector<StageSpec> stages = parse_launch_line(line);
  if (stages.size() != 1) fail(ErrorCode::settings, "{} is not a single stage", line);
  return stages.front().info->make(context, stages.front().values);
}

}  // namespace dsp
