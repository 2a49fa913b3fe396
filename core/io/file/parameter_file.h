// Arrays of numbers that elements load and save: whitening matrices, noise levels.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/array.h"
#include "core/design/spatial/sparse_matrix.h"
#include "core/io/file/output_file.h"

namespace dsp {

/// Reads finite real numbers from .npy, or from text as rows by columns. `property` names the file in errors.
Array load_parameters(std::string_view property, const std::filesystem::path& path);

/// The same for a file or an array in memory.
Array load_parameters(std::string_view property, const ArraySource& source);

/// One number for each channel, from an array with a single row or column. Throws, with both shapes, on any
/// other.
std::vector<double> load_channel_values(std::string_view property, const ArraySource& source,
                                        std::size_t channels);

/// One number for each channel, from the list in `property` or the file in `property`-file; one number alone
/// serves all. Empty if neither is set.
std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const ArraySource& source, std::size_t channels);

/// The weights, without the constants.
Array dense_parameters(const SparseMatrix& matrix, std::size_t columns);

/// Writes float64 .npy, whole or not at all.
void save_parameters(const Destination& destination, const Array& parameters);

}  // namespace dsp
