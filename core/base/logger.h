// How the library tells the user of something that does not stop the stream.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dsp {

/// A value for each channel of one frame.
struct Report {
  std::int64_t frame;
  double time_s;
  std::vector<double> values;
};

struct Logger {
  using Listener = std::function<void(const std::string&)>;
  /// Something may be wrong with the result.
  Listener warn = [](const std::string&) {};
  /// All is well, but worth knowing.
  Listener inform = [](const std::string&) {};
  /// A measurement that the user asked for.
  std::function<void(const Report&)> report = [](const Report&) {};
  /// Whether files are still being written, so that it is no fault if their lengths are odd.
  bool expects_growth = false;
};

}  // namespace dsp
