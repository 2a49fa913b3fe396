// Numbers as people type them and as spreadsheets, NumPy and MATLAB save them.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/array.h"

namespace dsp {

/// Rows by columns. Cells are parted by semicolons or tabs, which allow a decimal comma, else by commas, else
/// by spaces. Blank lines, comments (# % //) and leading lines of words are passed over. `label`
/// names the text in errors.
Array parse_number_table(std::string_view label, std::string_view text);

/// "1,2.5,-3e-4", the value of `property`.
std::vector<double> parse_number_list(std::string_view property, std::string_view list);

}  // namespace dsp
