// Callbacks for warnings, information and measurements. Only `warn_of_loss` may stop the stream.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dsp {

/// A measurement at one frame, with a value for each channel.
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
  /// If set, it takes the place of `warn` for a loss that every branch of a stream sees alike.
  Listener warn_of_shared;
  /// Whether the input files are still being written. If so, a length that disagrees with the header gets no
  /// warning.
  bool expects_growth = false;
  /// Whether lost or altered data is an error.
  bool is_strict = false;

  /// Says that data was lost or altered: frames are missing, or samples were clipped or replaced. That is a
  /// warning, unless `is_strict` makes it throw.
  void warn_of_loss(const std::string& words, bool is_shared = false) const;
};

}  // namespace dsp
