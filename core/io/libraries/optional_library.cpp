#include "core/io/libraries/optional_library.h"

#include <filesystem>

#include "core/base/error.h"

namespace dsp {

OptionalLibrary::OptionalLibrary(const char* option, const char* path)
    : path_(path), library_(path, os::SharedLibrary::Binding::lazy) {
  if (library_.is_open()) return;
  const std::string problem = library_.problem();
  // On another machine the library may be in another folder.
  library_ = {std::filesystem::path(path).filename().c_str(), os::SharedLibrary::Binding::lazy};
  if (!library_.is_open())
    fail(ErrorCode::not_found, "this needs the library {}; install it ({})", option, problem);
}

void* OptionalLibrary::symbol(const char* name) const {
  void* const address = library_.symbol(name);
  if (!address) fail(ErrorCode::not_found, "{} lacks {}; build gst-dsp again on this machine", path_, name);
  return address;
}

void fail_built_without(std::string_view option, std::string_view label) {
  fail(ErrorCode::settings, "{} needs {}, which this build lacks; install it and build with -D{}=enabled",
       label, option, option);
}

}  // namespace dsp
