// gst-dsp-probe --check: runs every kernel on each device against the CPU, and prints a report for a bug
// tracker.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/os/process.h"
#include "core/device/backends.h"
#include "core/run/check/device_check.h"
#include "core/run/check/verdict.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

class CheckReport {
 public:
  explicit CheckReport(bool is_json) : is_json_(is_json) {
    const std::string system = os::system_name(), reference = survey(Backend::cpu).device(0).name;
    json_ = {{"version", DSP_VERSION},
             {"system", system},
             {"cpu", reference},
             {"devices", nlohmann::ordered_json::array()}};
    say(fmt::format("gst-dsp {} on {}, with a {}\n", DSP_VERSION, system, reference));
  }

  void skip(Backend backend, const std::string& problem) {
    json_["unavailable"][std::string(name_of(backend))] = problem;
    say(fmt::format("\nbackend={} is not available: {}\n", name_of(backend), problem));
  }

  void check(const DeviceInfo& info) {
    say(fmt::format("\nbackend={} device={}: {}\n  {}{}{} lanes\n", name_of(info.backend), info.index,
                    info.name, info.driver, info.driver.empty() ? "" : ", ", info.limits.subgroup));
    auto& entry = json_["devices"].emplace_back(nlohmann::ordered_json{{"backend", name_of(info.backend)},
                                                                       {"device", info.index},
                                                                       {"name", info.name},
                                                                       {"driver", info.driver},
                                                                       {"lanes", info.limits.subgroup},
                                                                       {"passed", false}});
    if (!info.problem.empty()) {
      entry["problem"] = info.problem;
      return say(fmt::format("  not usable: {}\n", info.problem));
    }
    ++checked_;
    try {
      const std::string problem = run_cases(*open_device({info.backend, info.index}), entry);
      Verdict verdict(info);
      verdict.claim();
      verdict.remember(problem);
      entry["passed"] = problem.empty();
      passed_ += problem.empty() ? 1 : 0;
    } catch (const Error& error) {
      entry["problem"] = error.what();
      say(fmt::format("  FAILED: {}\n", error.what()));
    }
  }

  [[nodiscard]] bool finish() const {
    say(fmt::format("\n{} of {} usable devices passed\n", passed_, checked_));
    if (is_json_) fmt::print("{}\n", json_.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
    return checked_ > 0 && passed_ == checked_;
  }

 private:
  /// Returns the first problem.
  std::string run_cases(Device& device, nlohmann::ordered_json& entry) const {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<CheckCase> cases = check_cases(device.limits());
    std::vector<std::string> problems;
    for (const CheckCase& work : cases) {
      // The name comes first, so that the report shows where a driver crashes or hangs.
      say(fmt::format("  {}: ", work.name));
      const CaseResult result = run_case(work, device);
      entry["cases"].push_back({{"name", result.name},
                                {"kernels", result.kernels},
                                {"difference", result.difference},
                                {"problem", result.problem}});
      if (result.problem.empty()) {
        say(result.difference == 0 ? "ok\n" : fmt::format("ok, within {:.0e}\n", result.difference));
      } else {
        say(fmt::format("FAILED\n      {}\n      kernels: {}\n", result.problem,
                        fmt::join(result.kernels, " ")));
        problems.push_back(fmt::format("{}: {}", result.name, result.problem));
      }
    }
    if (device.limits().is_gpu) {
      const std::vector<std::string> idle = idle_kernels(device);
      entry["not_run"] = idle;
      if (!idle.empty()) say(fmt::format("  not run: {}\n", fmt::join(idle, " ")));
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    say(fmt::format("  {}: {} of {} cases agree with the CPU, in {:.1f} s\n",
                    problems.empty() ? "passed" : "FAILED", cases.size() - problems.size(), cases.size(),
                    taken.count()));
    return problems.empty() ? "" : problems.front();
  }

  void say(const std::string& text) const {
    if (is_json_) return;
    fmt::print("{}", text);
    std::fflush(stdout);
  }

  bool is_json_;
  nlohmann::ordered_json json_;
  int checked_ = 0, passed_ = 0;
};

}  // namespace

bool check_devices(std::span<const Backend> named, bool is_json) {
  CheckReport report(is_json);
  bool lacks_named = false;
  for (const Backend backend : real_backends()) {
    if (!named.empty() && std::ranges::count(named, backend) == 0) continue;
    const BackendSurvey found = survey(backend);
    if (found.devices.empty()) report.skip(backend, found.problem);
    for (const DeviceInfo& info : found.devices) report.check(info);
    lacks_named = lacks_named || (!named.empty() && !found.is_usable());
  }
  return report.finish() && !lacks_named;
}

}  // namespace dsp::programs
