// Takes the text of headers apart, the same in every locale.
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

/// Removes the text up to and including the first of `separators`, and returns it trimmed.
inline std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view piece = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return trimmed(piece);
}

/// The finite number that is all of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// 12 for "experiment12".
std::optional<std::size_t> trailing_number(std::string_view text);

/// Only the letters of ASCII change.
std::string lower_case(std::string_view text);

/// Orders runs of digits by their value, so that "t10" follows "t9".
bool is_naturally_before(std::string_view one, std::string_view other);

/// Text that is not UTF-8 is taken for Latin-1, as older recorders write it.
std::u32string code_points(std::string_view text);
std::string utf8(std::u32string_view points);

/// For a unit of voltage, however "micro" is spelt.
std::optional<double> microvolts_in(std::string_view unit);

}  // namespace dsp
