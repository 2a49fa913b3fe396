// Parses and converts the text of file headers. No function depends on the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace dsp {

inline std::string_view trimmed(std::string_view text, std::string_view margin = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(margin), text.size()));
  return text.substr(0, text.find_last_not_of(margin) + 1);
}

/// Returns what comes before the first of `separators`, trimmed. Removes that and the separator from `text`.
inline std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view piece = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return trimmed(piece);
}

/// Nothing unless all of `text` is one finite number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// The number at the end of `text`: 12 for "experiment12".
std::optional<std::size_t> trailing_number(std::string_view text);

/// Only the letters of ASCII change.
std::string lower_case(std::string_view text);

/// Natural sort order: digits compare as numbers, so "t10" follows "t9".
bool is_naturally_before(std::string_view one, std::string_view other);

/// Decodes UTF-8. Text that is not valid UTF-8 is read as Latin-1, which older recorders write.
std::u32string code_points(std::string_view text);
std::string utf8(std::u32string_view points);

/// How many microvolts one `unit` is: 1000 for "mV". Accepts each spelling of "micro". Nothing if the unit is
/// not a voltage.
std::optional<double> microvolts_in(std::string_view unit);

}  // namespace dsp
