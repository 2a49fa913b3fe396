#include "core/io/libraries/optional_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/base/error.h"

namespace dsp {

OptionalLibrary::OptionalLibrary(const char* option, const char* path)
    : path_(path), handle_(dlopen(path, RTLD_LAZY | RTLD_LOCAL)) {
  // On another machine it may lie elsewhere.
  if (!handle_) handle_ = dlopen(std::filesystem::path(path).filename().c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!handle_) fail(ErrorCode::not_found, "this needs the library {}; install it ({})", option, dlerror());
}

void* OptionalLibrary::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (!address) fail(ErrorCode::not_found, "{} lacks {}; build gst-dsp again on this machine", path_, name);
  return address;
}

void fail_built_without(std::string_view option, std::string_view label) {
  fail(ErrorCode::settings, "{} needs {}, which this build lacks; install it and build with -D{}=enabled",
       label, option, option);
}

}  // namespace dsp
