#include "core/io/live/lsl_library.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/os/shared_library.h"

namespace dsp::lsl {
namespace {

os::SharedLibrary open_library() {
  const char* const chosen = std::getenv("GST_DSP_LSL_LIBRARY");
  std::string problem;
  for (const char* name : {"liblsl.so.2", "liblsl.so"}) {
    os::SharedLibrary library(chosen ? chosen : name, os::SharedLibrary::Binding::now);
    if (library.is_open()) return library;
    problem = library.problem();
  }
  fail(
      ErrorCode::not_found,
      "liblsl cannot be opened ({}); install it, or set GST_DSP_LSL_LIBRARY to its path, such as that of the "
      "liblsl.so in Python's pylsl",
      problem);
}

Api load_functions() {
  const os::SharedLibrary library = open_library();
  Api functions{};
  const auto look_up = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(library.symbol(name));
    if (!function) fail(ErrorCode::not_found, "liblsl lacks {}; install a newer one", name);
  };
#define DSP_LSL_LOOK_UP(name, ...) look_up("lsl_" #name, functions.name);
  DSP_LSL_FUNCTIONS(DSP_LSL_LOOK_UP)
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load_functions();
  return functions;
}

}  // namespace dsp::lsl
