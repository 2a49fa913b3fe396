#include "core/base/os/arguments.h"

#include <fstream>

namespace dsp::os {

std::vector<std::string> program_arguments() {
  std::vector<std::string> arguments;
  std::ifstream file("/proc/self/cmdline");
  for (std::string argument; std::getline(file, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

}  // namespace dsp::os
