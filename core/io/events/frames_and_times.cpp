#include "core/io/events/frames_and_times.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// Times are written with nine decimals.
constexpr double written_time_step_s = 1e-9;

int decimals_in_cell(const std::string& cell) {
  const std::size_t end = std::min(cell.find_first_of("eE"), cell.size()), mark = cell.find_first_of(".,");
  const double exponent = end < cell.size() ? number_in_cell(cell.substr(end + 1)).value_or(0) : 0;
  return static_cast<int>((mark < end ? end - mark - 1 : 0) - std::clamp(exponent, -400.0, 400.0));
}

int digits_before_point(double number) {
  return number == 0 ? -400 : static_cast<int>(std::floor(std::log10(std::abs(number)))) + 1;
}

}  // namespace

FramesAndTimes::FramesAndTimes(const Table& table, std::size_t frame_column, std::size_t time_column)
    : table_(table), frame_column_(frame_column), time_column_(time_column) {
  const std::vector<double> frames = table.numbers(frame_column, true),
                            times_s = table.numbers(time_column, true);
  // A program keeps so many decimals or so many digits. It may drop zeros, so the longest cells tell.
  int decimals = 0, digits = 1;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (std::isnan(frames[row] + times_s[row])) continue;
    const int own = decimals_in_cell(table.text(row, time_column));
    decimals = std::max(decimals, own);
    digits = std::max(digits, own + digits_before_point(times_s[row]));
    pairs_.push_back({row, frames[row], times_s[row], 0});
  }
  for (Pair& pair : pairs_) {
    const int last_place = std::max(-decimals, digits_before_point(pair.time_s) - std::min(digits, 15));
    pair.rounding_s = std::pow(10.0, last_place) / 2 + written_time_step_s;
  }
}

double FramesAndTimes::Pair::excess_s(double rate_hz) const {
  return std::abs(frame / rate_hz - time_s) - std::max(rounding_s, 0.5 / rate_hz + written_time_step_s);
}

bool FramesAndTimes::agree_at(double rate_hz) const {
  return std::ranges::none_of(pairs_, [&](const Pair& pair) { return pair.excess_s(rate_hz) > 0; });
}

void FramesAndTimes::check(double rate_hz) const {
  if (!agree_at(rate_hz)) refuse(rate_hz);
}

double FramesAndTimes::simplest_rate_hz(bool allows_rounding) const {
  double least_s = 0, most_s = HUGE_VAL;
  for (const Pair& pair : pairs_) {
    const double slack_s = allows_rounding ? pair.rounding_s : written_time_step_s;
    if (pair.frame == 0) {
      if (std::abs(pair.time_s) > slack_s) return 0;
      continue;
    }
    least_s = std::max(least_s, pair.time_s / pair.frame - slack_s / std::abs(pair.frame));
    most_s = std::min(most_s, pair.time_s / pair.frame + slack_s / std::abs(pair.frame));
  }
  for (int digits = 1; digits <= 17; ++digits) {
    const double hz =
        parse_number<double>(fmt::format("{:.{}g}", 2 / (least_s + most_s), digits)).value_or(0);
    if (hz > 0 && least_s <= 1 / hz && 1 / hz <= most_s) return hz;
  }
  return 0;
}

double FramesAndTimes::rate_hz() const {
  std::vector<double> ratios_hz;
  for (const Pair& pair : pairs_) {
    if (pair.frame * pair.time_s > 0) ratios_hz.push_back(pair.frame / pair.time_s);
  }
  if (ratios_hz.empty()) return 0;
  if (const double exact_hz = simplest_rate_hz(false); exact_hz > 0) return exact_hz;
  if (const double hz = simplest_rate_hz(true); hz > 0)
    return std::ranges::max(pairs_, {}, &Pair::rounding_s).rounding_s * hz < 0.5 ? hz : 0;
  std::ranges::sort(ratios_hz);
  check(ratios_hz[ratios_hz.size() / 2]);
  return 0;
}

void FramesAndTimes::refuse(double rate_hz) const {
  const auto excess_s = [&](const Pair& pair) { return pair.excess_s(rate_hz); };
  // If the rate is an estimate, rows that are right may be a little off too.
  const double worst_s = excess_s(std::ranges::max(pairs_, {}, excess_s));
  const std::size_t row =
      std::ranges::find_if(pairs_, [&](const Pair& pair) { return excess_s(pair) >= worst_s / 2; })->row;
  fail(ErrorCode::format,
       "{} has the frame {:.40} and the time {:.40} in line {}, which disagree; if you have changed one of "
       "these columns, delete the other",
       table_.label(), table_.text(row, frame_column_), table_.text(row, time_column_), table_.line(row));
}

}  // namespace dsp
