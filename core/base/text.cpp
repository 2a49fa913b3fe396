#include "core/base/text.h"

#include <filesystem>

namespace dsp {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Removes and returns the first character, or the whole leading number, which is returned without leading
/// zeros.
std::string_view take_token(std::string_view& text) {
  std::string_view token = text.substr(0, std::max<std::size_t>(1, text.find_first_not_of(decimal_digits)));
  text.remove_prefix(token.size());
  while (token.size() > 1 && token[0] == '0') token.remove_prefix(1);
  return token;
}

}  // namespace

std::optional<std::size_t> trailing_number(std::string_view text) {
  return parse_number<std::size_t>(text.substr(text.find_last_not_of(decimal_digits) + 1));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool is_naturally_before(std::string_view one, std::string_view other) {
  std::string_view left = one, right = other;
  while (!left.empty() && !right.empty()) {
    const std::string_view first = take_token(left), second = take_token(right);
    if (first != second) return std::pair(first.size(), first) < std::pair(second.size(), second);
  }
  return left.size() == right.size() ? one < other : left.empty();
}

// std::filesystem::path is the standard library's way to convert between encodings whatever the locale.
std::u32string code_points(std::string_view text) try {
  return std::filesystem::path(std::u8string(text.begin(), text.end())).u32string();
} catch (const std::system_error&) {
  const std::u8string bytes(text.begin(), text.end());
  return {bytes.begin(), bytes.end()};
}

std::string utf8(std::u32string_view points) {
  std::u32string valid(points);
  std::ranges::replace_if(
      valid, [](char32_t point) { return point > 0x10FFFF || (point >= 0xD800 && point < 0xE000); },
      U'\uFFFD');
  return std::filesystem::path(valid).string();
}

std::optional<double> microvolts_in(std::string_view unit) {
  const std::string name = lower_case(utf8(code_points(trimmed(unit))));
  if (name == "nv") return 1e-3;
  if (name == "uv" || name == "microvolts" || name == "microvolt") return 1;
  // Micro is the only prefix outside ASCII, so this holds in Shift-JIS and any other encoding too.
  const auto is_ascii = [](unsigned char letter) { return letter < 0x80; };
  if (name.size() > 1 && name.back() == 'v' && std::ranges::count_if(name, is_ascii) == 1) return 1;
  if (name == "mv" || name == "millivolts") return 1e3;
  if (name == "v" || name == "volts") return 1e6;
  return std::nullopt;
}

}  // namespace dsp
