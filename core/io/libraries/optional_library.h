// Opens the libraries that only some formats need. Each is opened on first use, so that none slows the
// loading of the plugin: HDF5 alone pulls in thirty others.
#pragma once

#include <string>
#include <string_view>

#include "core/base/os/shared_library.h"
// Defines DSP_HDF5_PATH and its like for those that the build found.
#include "core/io/libraries/library_paths.h"

namespace dsp {

class OptionalLibrary {
 public:
  /// `path` is where the build found it. Throws if it cannot be opened; it is never closed.
  OptionalLibrary(const char* option, const char* path);

  /// Throws if the library lacks it.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  const char* path_;
  os::SharedLibrary library_;
};

/// Throws, for a file that needs a library that the build left out.
[[noreturn]] void fail_built_without(std::string_view option, std::string_view label);

}  // namespace dsp

/// A function or variable of an optional library, with the type that its header declares.
#define DSP_FROM(library, name) (*reinterpret_cast<decltype(&(name))>((library).symbol(#name)))
