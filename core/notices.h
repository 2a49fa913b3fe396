// How the library tells the user of something that does not stop the stream.
#pragma once

#include <functional>
#include <string>

namespace dsp {

struct Notices {
  using Listener = std::function<void(const std::string&)>;
  /// Something may be wrong with the result.
  Listener warn = [](const std::string&) {};
  /// All is well, but worth knowing.
  Listener inform = [](const std::string&) {};
};

}  // namespace dsp
