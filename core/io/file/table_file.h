// Opens the files that hold tables and arrays of numbers: text, and NumPy's .npy.
#pragma once

#include <optional>

#include "core/io/file/input_file.h"
#include "core/io/file/table.h"

namespace dsp {

/// The numbers of a plain .npy array, finite or not. Nothing if the file is text or a structured array.
std::optional<Array> read_npy_array(const InputFile& file);

/// Reads text, or the fields of a structured .npy array that are single numbers.
Table read_table(const InputFile& file, const TableHints& hints);

}  // namespace dsp
