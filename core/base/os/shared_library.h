// Opens shared libraries at run time.
#pragma once

#include <string>

namespace dsp::os {

/// A library whose symbols stay private to us. It is never closed, since it may have started threads.
class SharedLibrary {
 public:
  /// When the library's own imports are resolved. `lazy` opens sooner; `now` finds a missing one at once.
  enum class Binding { now, lazy };

  /// `name` is a path, or a file name for the system to search for.
  SharedLibrary(const char* name, Binding binding);

  [[nodiscard]] bool is_open() const { return handle_ != nullptr; }
  /// The system's reason, if the library could not be opened.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// The address of a function or variable of an open library, or null if it has none of that name.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  void* handle_;
  std::string problem_;
};

/// Whether the process has already loaded a library of this name.
bool is_loaded(const char* name);

}  // namespace dsp::os
