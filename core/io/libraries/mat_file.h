// Reads arrays of numbers from a MATLAB file of any version with matio.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace dsp {

/// Those of the variables that the file has. Throws if one is not real numbers, or has more than there may be
/// channels. `label` names the file in errors.
std::map<std::string, std::vector<double>> read_mat_file(const std::filesystem::path& path,
                                                         const std::string& label,
                                                         std::span<const char* const> names);

}  // namespace dsp
