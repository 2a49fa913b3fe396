#include "core/run/check/choose_device.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/run/check/device_check.h"
#include "core/run/check/verdict.h"

namespace dsp {
namespace {

Backend backend_from_environment() {
  const char* const value = std::getenv("GST_DSP_BACKEND");
  if (value == nullptr || *value == '\0') return Backend::automatic;
  if (const auto backend = backend_named(value)) return *backend;
  std::string names;
  for (const Backend backend : real_backends()) names += fmt::format(", {}", name_of(backend));
  fail(ErrorCode::settings, "GST_DSP_BACKEND={} is none of auto{}", value, names);
}

}  // namespace

std::shared_ptr<Device> open_trusted(const DeviceInfo& info,
                                     const std::function<std::shared_ptr<Device>()>& open,
                                     const Logger& logger) {
  // The CPU is the last resort, and what the others are compared with.
  if (!info.limits.is_gpu && info.is_known) return open();
  Verdict verdict(info);
  if (!info.is_known) verdict.claim();
  std::optional<std::string> problem = verdict.problem();
  if (!problem && !info.is_known) {
    logger.inform(fmt::format("checking {} against the CPU, before its first use", info.name));
    verdict.begin();
    try {
      problem = run_short_check(*open());
    } catch (...) {
      verdict.forget();
      throw;
    }
    verdict.remember(*problem);
  }
  if (problem && !problem->empty()) {
    fail(ErrorCode::device,
         "it has failed its check ({}); \"gst-dsp-probe --check {}\" tries again, and prints a report",
         *problem, name_of(info.backend));
  }
  return open();
}

DeviceInfo expected_device() {
  const Backend named = backend_from_environment();
  for (const BackendInfo& row : backend_table()) {
    if (named != Backend::automatic && row.backend != named) continue;
    for (const DeviceInfo& info : survey(row.backend).devices) {
      if (row.backend == named) return info;
      if (info.is_software || !info.problem.empty()) continue;
      if (!info.limits.is_gpu || Verdict(info).problem().value_or("").empty()) return info;
    }
  }
  return {.backend = named};
}

std::shared_ptr<Device> choose_device(const DeviceChoice& choice, const Logger& logger) {
  const Backend named = choice.backend == Backend::automatic ? backend_from_environment() : choice.backend;
  if (named != Backend::automatic) return open_device({named, choice.index, choice.threads});
  // Starting a driver takes long, so no back end is asked before its turn.
  for (const BackendInfo& row : backend_table()) {
    BackendSurvey found = survey(row.backend);
    if (found.is_broken)
      logger.inform(fmt::format("backend=auto does not use backend={}: {}", row.name, found.problem));
    std::erase_if(found.devices, [](const DeviceInfo& info) { return info.is_software; });
    // An index above 0 means one device. Another back end may number the same GPUs differently.
    const bool is_final = choice.index != 0 && found.is_usable();
    if (is_final) found.devices = {found.device(choice.index)};
    for (const DeviceInfo& info : found.devices) {
      const auto refusal = [&](std::string_view reason) {
        return fmt::format("backend=auto does not use {} (backend={} device={}): {}", info.name, row.name,
                           info.index, reason);
      };
      if (!info.problem.empty()) {
        logger.inform(refusal(info.problem));
        continue;
      }
      try {
        return open_trusted(
            info, [&] { return open_device({row.backend, info.index, choice.threads}); }, logger);
      } catch (const Error& error) {
        if (is_final) fail(error.code(), "{}", refusal(error.what()));
        logger.warn(refusal(error.what()));
      }
    }
  }
  fail(ErrorCode::not_found, "no back end has a device that works");
}

}  // namespace dsp
