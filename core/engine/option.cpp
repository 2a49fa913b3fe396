#include "core/engine/option.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// The values that an option takes, in words.
std::string expected_by(const Option& option) {
  switch (option.type) {
    case Option::Type::flag:
      return "true or false";
    case Option::Type::integer:
      return "a whole number";
    case Option::Type::real:
      return "a number";
    case Option::Type::text:
      return "text";
    case Option::Type::array:
      return "a file or an array";
    case Option::Type::choice:
      break;
  }
  std::string names;
  for (const Choice& choice : option.choices.values)
    names += fmt::format("{} {}", names.empty() ? "one of" : ",", choice.name);
  return names;
}

bool has_type_of(const Option& option, const OptionValue& value) {
  const double* number = std::get_if<double>(&value);
  switch (option.type) {
    case Option::Type::flag:
      return number && (*number == 0 || *number == 1);
    case Option::Type::integer:
      return number && *number == std::floor(*number);
    case Option::Type::real:
      return number != nullptr;
    case Option::Type::choice:
      return number && std::ranges::count(option.choices.values, *number, &Choice::value) > 0;
    case Option::Type::text:
      return std::holds_alternative<std::string>(value);
    case Option::Type::array:
      break;
  }
  const auto* array = std::get_if<std::shared_ptr<const Array>>(&value);
  return array ? *array != nullptr : number == nullptr;
}

std::optional<double> parse_word_or_number(const Option& option, std::string_view text) {
  if (option.type == Option::Type::flag) {
    const std::string word = lower_case(text);
    if (word == "true" || word == "yes" || word == "t") return 1;
    if (word == "false" || word == "no" || word == "f") return 0;
  }
  for (const Choice& choice : option.choices.values) {
    if (text == choice.name) return choice.value;
  }
  return parse_number<double>(text);
}

}  // namespace

const char* Choices::name_of(double value) const {
  return std::ranges::find(values, value, &Choice::value)->name;
}

void Option::check(const OptionValue& value) const {
  if (!has_type_of(*this, value)) fail(ErrorCode::settings, "{} must be {}", name, expected_by(*this));
  if (type != Type::integer && type != Type::real) return;
  if (const double number = std::get<double>(value); !(number >= range.min && number <= range.max))
    fail(ErrorCode::settings, "{}={} is outside the range of {} to {}", name, number, range.min, range.max);
}

OptionValue Option::parse(std::string_view text) const {
  if (type == Type::text || type == Type::array) return std::string(text);
  const std::optional<double> number = parse_word_or_number(*this, text);
  if (!number || !has_type_of(*this, *number))
    fail(ErrorCode::settings, "{}={} is not {}", name, text, expected_by(*this));
  check(*number);
  return *number;
}

}  // namespace dsp
