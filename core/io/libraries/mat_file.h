// Reads arrays of numbers from a MATLAB file of any version with matio.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace dsp {

/// Reads those of the named variables that the file has. Throws if one is not an array of real numbers, or is
/// longer than the limit on channels. `label` names the file in errors.
std::map<std::string, std::vector<double>> read_mat_file(const std::filesystem::path& path,
                                                         const std::string& label,
                                                         std::span<const char* const> names);

}  // namespace dsp
