// The way from Python into the core and back: the GIL, Ctrl-C, warnings and errors.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>

#include "core/base/logger.h"

namespace dsp::python {

namespace nb = nanobind;

/// A message may quote a file's name, which need not be UTF-8.
nb::str to_str(const std::string& text);

/// Has each `Error` raised as the built-in exception of its kind.
void translate_errors();

/// Keeps what the core says, on any thread, until the calling thread can give it to Python. A warning may be
/// an exception there, which the core does not expect of its logger.
class Messages {
 public:
  /// The results may outlive this object.
  [[nodiscard]] Logger logger(bool is_strict) const;
  /// `kind` is a function of gstdsp._messages.
  [[nodiscard]] Logger::Listener listener(const char* kind) const;

  /// Calls `work` without the GIL. Ctrl-C stops it, and messages arrive meanwhile.
  void run(const std::function<void()>& work) const;

 private:
  struct Queue;
  static std::shared_ptr<Queue> new_queue();
  void deliver() const;

  std::shared_ptr<Queue> queue_ = new_queue();
};

/// Any thread may copy and release the result, without the GIL.
std::shared_ptr<const nb::object> share(nb::object object);

}  // namespace dsp::python
