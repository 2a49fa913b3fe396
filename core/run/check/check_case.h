// The pieces of work on which a device is compared with the CPU. Together they launch every kernel.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/device/stream.h"

namespace dsp {

/// What a case has computed, by name.
struct CaseOutcome {
  /// Numbers that rounding may change a little.
  std::map<std::string, std::vector<double>> values;
  /// Numbers that must be equal, such as the frames of events.
  std::map<std::string, std::vector<double>> indices;
};

struct CheckCase {
  std::string name;
  std::function<CaseOutcome(Stream&)> run;
  /// Whether the short check has it. That launches every kernel too, but not every variant.
  bool is_short = true;
  /// As a fraction of the peak of each list of values. Two results that are each within the promised 1e-5
  /// may be twice that apart.
  double tolerance = 2e-5;
};

/// Lines of stages on a simulated recording. Some choose their channels by the device's `lanes`.
std::vector<CheckCase> stage_cases(std::size_t lanes);
/// The kernels that a short line of stages does not reach. The first case only copies.
std::vector<CheckCase> kernel_cases();

}  // namespace dsp
