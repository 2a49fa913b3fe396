// Numbers as people type them and as spreadsheets, NumPy and MATLAB save them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace dsp {

/// The number in a table's cell, which may have quotes and a decimal comma. NaN and infinity count as
/// numbers, so that a line of them is not taken for a header.
std::optional<double> number_in_cell(std::string_view cell);

/// "1,2.5,-3e-4", the value of `property`.
std::vector<double> parse_number_list(std::string_view property, std::string_view list);

}  // namespace dsp
