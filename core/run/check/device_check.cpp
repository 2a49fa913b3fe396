#include "core/run/check/device_check.h"

#include <cmath>

#include "core/base/error.h"
#include "core/device/backends.h"

namespace dsp {
namespace {

std::string variant_name(std::string_view kernel, std::uint32_t variant) {
  return fmt::format("{}/{}", kernel, variant);
}

std::map<std::string, std::uint64_t> launches_on(Device& device) {
  std::map<std::string, std::uint64_t> launches;
  for (const LoadedKernel* kernel : device.loaded_kernels())
    launches[variant_name(kernel->info.name, kernel->variant)] += kernel->launches;
  return launches;
}

/// Returns the largest difference as a fraction of its list's peak, and throws if that exceeds `tolerance`.
double compare_lists(const std::map<std::string, std::vector<double>>& expected,
                     std::map<std::string, std::vector<double>> found, double tolerance) {
  double largest = 0;
  for (const auto& [name, wanted] : expected) {
    const std::vector<double>& got = found[name];
    if (got.size() != wanted.size())
      fail(ErrorCode::device, "{} has {} numbers, and {} on the CPU", name, got.size(), wanted.size());
    double peak = 0;
    for (const double value : wanted) peak = std::max(peak, std::abs(value));
    for (std::size_t index = 0; index < got.size(); ++index) {
      if (got[index] == wanted[index]) continue;
      const double difference = std::abs(got[index] - wanted[index]) / peak;
      if (!(difference <= tolerance)) {
        fail(ErrorCode::device, "{}[{}] of {} is {:.7g}, and {:.7g} on the CPU", name, index, got.size(),
             got[index], wanted[index]);
      }
      largest = std::max(largest, difference);
    }
  }
  return largest;
}

}  // namespace

std::vector<CheckCase> check_cases(const DeviceLimits& limits) {
  std::vector<CheckCase> cases = kernel_cases();
  std::ranges::move(stage_cases(limits.subgroup), std::back_inserter(cases));
  return cases;
}

CaseResult run_case(const CheckCase& work, Device& device) {
  const CaseOutcome expected = work.run(open_device({Backend::cpu, 0, 1})->stream());
  std::map<std::string, std::uint64_t> before = launches_on(device);
  CaseResult result{work.name};
  try {
    CaseOutcome found = work.run(device.stream());
    compare_lists(expected.indices, std::move(found.indices), 0);
    result.difference = compare_lists(expected.values, std::move(found.values), work.tolerance);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory) throw;
    result.problem = error.what();
  } catch (const std::logic_error& error) {
    result.problem = error.what();
  }
  for (const auto& [kernel, launches] : launches_on(device)) {
    if (launches > before[kernel]) result.kernels.push_back(kernel);
  }
  return result;
}

std::string run_short_check(Device& device) {
  for (const CheckCase& work : check_cases(device.limits())) {
    if (!work.is_short) continue;
    const CaseResult result = run_case(work, device);
    if (!result.problem.empty()) return fmt::format("{}: {}", result.name, result.problem);
  }
  return {};
}

std::vector<std::string> idle_kernels(Device& device) {
  std::map<std::string, std::uint64_t> launches = launches_on(device);
  std::vector<std::string> idle;
  for (const kernels::KernelInfo& kernel : kernels::all_kernels()) {
    for (const kernels::GpuCode& code : kernel.on_gpu()) {
      if (std::string name = variant_name(kernel.name, code.variant); launches[name] == 0)
        idle.push_back(std::move(name));
    }
  }
  return idle;
}

}  // namespace dsp
