// Runs our kernels on a device, and compares the results with those of one thread of the CPU.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/run/check/check_case.h"

namespace dsp {

struct CaseResult {
  std::string name;
  /// The kernels that it launched on the device, each as "iir/5", with its variant.
  std::vector<std::string> kernels;
  /// The largest difference, as a fraction of the peak.
  double difference = 0;
  /// Empty if it has passed.
  std::string problem;
};

/// All cases, for a device with these limits.
std::vector<CheckCase> check_cases(const DeviceLimits& limits);

/// An error on the device is a `problem` too, but a lack of memory throws, since other programs may cause
/// that.
CaseResult run_case(const CheckCase& work, Device& device);

/// Runs the short cases until one fails, and returns its name and problem, or nothing.
std::string run_short_check(Device& device);

/// The variants of our kernels that the device has never launched.
std::vector<std::string> idle_kernels(Device& device);

}  // namespace dsp
