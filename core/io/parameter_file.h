// Arrays of numbers that elements load and save: whitening matrices, noise levels.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dsp {

struct Parameters {
  std::vector<std::size_t> shape;
  std::vector<double> values;  ///< Row-major.
};

/// Reads a .npy file of finite real numbers. `property` names the file in errors.
Parameters load_parameters(std::string_view property, const std::filesystem::path& path);

/// Throws unless `save_parameters` could write there: call it before the work whose result is to be saved.
void check_parameters_writable(std::string_view property, const std::filesystem::path& path, bool overwrite);

/// Writes float64 .npy, whole or not at all.
void save_parameters(std::string_view property, const std::filesystem::path& path,
                     const Parameters& parameters, bool overwrite);

/// "384 x 384", for messages.
std::string describe_shape(const std::vector<std::size_t>& shape);

}  // namespace dsp
