// Starts the program of core/run/programs that the build names in DSP_PROGRAM.
#include <vector>

#include "core/run/programs/programs.h"

int main(int count, char** arguments) {
  return dsp::programs::DSP_PROGRAM(std::vector<std::string>(arguments + 1, arguments + count));
}
