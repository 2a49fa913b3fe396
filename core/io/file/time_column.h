// What the headings of a table say of its times.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dsp {

struct TimeColumn {
  /// 0 for frames.
  double unit_s = 1;
  /// Whether the heading names times. Otherwise it gives at most their unit.
  bool is_named = false;
  bool has_unit = false;
};

TimeColumn time_column(std::string_view heading);

/// The first column of times, or else the first of frames.
std::optional<std::size_t> find_times(const std::vector<std::string>& headings);

}  // namespace dsp
