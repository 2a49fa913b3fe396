#include "core/io/live/lsl_library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "core/base/error.h"

namespace dsp::lsl {
namespace {

void* open_library() {
  const char* const chosen = std::getenv("GST_DSP_LSL_LIBRARY");
  for (const char* name : {"liblsl.so.2", "liblsl.so"}) {
    if (void* library = dlopen(chosen ? chosen : name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  fail(
      ErrorCode::not_found,
      "liblsl cannot be opened ({}); install it, or set GST_DSP_LSL_LIBRARY to its path, such as that of the "
      "liblsl.so in Python's pylsl",
      dlerror());
}

Api load_functions() {
  void* const library = open_library();
  Api functions{};
  const auto look_up = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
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
