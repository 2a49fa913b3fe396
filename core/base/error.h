// The one exception type that the library throws.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace dsp {

/// The category of an error. The plugin maps it to a GStreamer error domain and code.
enum class ErrorCode {
  settings,   ///< A value that the user chose cannot work.
  not_found,  ///< A file or a device is absent.
  read,       ///< The system refused to read.
  write,      ///< The system refused to write, or writing would destroy a file.
  format,     ///< Data is not what it claims to be.
  device,     ///< A back end failed, or its device was lost.
  memory,     ///< Memory ran out.
};

/// The message names the value and the remedy: "lowpass=20000 is not below half the rate (15000 Hz)".
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <class... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> message, Values&&... values) {
  throw Error(code, fmt::format(message, std::forward<Values>(values)...));
}

}  // namespace dsp
