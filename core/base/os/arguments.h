// The command line of this process, for a plugin, which `main` does not hand it to.
#pragma once

#include <string>
#include <vector>

namespace dsp::os {

/// The first is the program. Empty if the system does not tell.
std::vector<std::string> program_arguments();

}  // namespace dsp::os
