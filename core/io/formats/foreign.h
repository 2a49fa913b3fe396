// Knows the formats that have a header but no reader here, so that they are not mistaken for raw samples.
#pragma once

#include <filesystem>
#include <string>

namespace dsp {

/// Throws, with the way to convert it, if the extension is that of such a format. `label` names the file.
void refuse_foreign_format(const std::filesystem::path& location, const std::string& label);

}  // namespace dsp
