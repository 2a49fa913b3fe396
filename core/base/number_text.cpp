#include "core/base/number_text.h"

#include <algorithm>
#include <string>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {

std::optional<double> number_in_cell(std::string_view cell) {
  cell = trimmed(cell, "\" ");
  std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0));
  std::ranges::replace(plain, ',', '.');
  if (constexpr std::string_view minus = "\u2212"; plain.starts_with(minus))
    plain.replace(0, minus.size(), "-");
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  if (end != plain.data() + plain.size() || error == std::errc::invalid_argument) return std::nullopt;
  return error == std::errc{} ? number : HUGE_VAL;
}

std::vector<double> parse_number_list(std::string_view property, std::string_view list) {
  std::vector<double> numbers;
  for (std::string_view rest = list; !rest.empty();) {
    const auto number = number_in_cell(take_until(rest, ","));
    if (!number || !std::isfinite(*number))
      fail(ErrorCode::settings, "{}={:.80} is not a list of numbers such as 1,2.5", property, list);
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace dsp
