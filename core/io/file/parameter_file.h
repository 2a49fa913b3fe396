// Arrays of numbers that elements load and save: whitening matrices, noise levels.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/design/spatial/sparse_matrix.h"
#include "core/io/file/output_file.h"

namespace dsp {

struct Array {
  std::vector<std::size_t> shape;
  std::vector<double> values;  ///< Row-major.

  /// Whether it is a single row or column.
  [[nodiscard]] bool is_vector() const;
};

/// Reads finite real numbers from .npy, or from text as rows by columns. `property` names the file in errors.
Array load_parameters(std::string_view property, const std::filesystem::path& path);

/// One number for each channel, from a file with a single row or column. Throws, with both shapes, on any
/// other.
std::vector<double> load_channel_values(std::string_view property, const std::filesystem::path& path,
                                        std::size_t channels);

/// One number for each channel, from the list in `property` or the file in `property`-file; one number alone
/// serves all. Empty if neither is set.
std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const std::filesystem::path& path, std::size_t channels);

/// The weights, without the constants.
Array dense_parameters(const SparseMatrix& matrix, std::size_t columns);

/// Writes float64 .npy, whole or not at all.
void save_parameters(const Destination& destination, const Array& parameters);

/// "384 x 384", for messages.
std::string describe_shape(const std::vector<std::size_t>& shape);

}  // namespace dsp
