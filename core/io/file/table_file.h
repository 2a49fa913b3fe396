// Opens the files that hold tables and arrays of numbers: text, and NumPy's .npy.
#pragma once

#include <optional>

#include "core/io/file/npy_header.h"
#include "core/io/file/table.h"

namespace dsp {

/// By its name or by its first bytes.
bool is_npy(const InputFile& file);

/// One string of an array of text, whose characters have that type: four bytes for "<U12", and one for
/// "|S12".
std::string npy_text(std::span<const std::byte> padded, NpyType type);

/// The numbers of a plain .npy array, finite or not. Nothing if the file is text or a structured array.
std::optional<Array> read_npy_array(const InputFile& file);

/// Reads text, or the fields of a structured .npy array that are single numbers.
Table read_table(const InputFile& file, const TableHints& hints);

}  // namespace dsp
