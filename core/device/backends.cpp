#include "core/device/backends.h"

#include <array>
#include <cstdlib>

#include "core/base/error.h"
#include "core/device/driver.h"
#include "kernels/copy/set_words.k"

namespace dsp {
namespace {

constexpr std::array<std::string_view, 4> names{"auto", "cpu", "cuda", "vulkan"};

const Driver& driver_of(Backend backend) {
  if (backend == Backend::cuda) {
#ifdef DSP_HAVE_CUDA
    return cuda_driver;
#else
    fail(ErrorCode::not_found, "this build has no CUDA back end; install the CUDA Toolkit and build again");
#endif
  }
  if (backend == Backend::vulkan) {
#ifdef DSP_HAVE_VULKAN
    return vulkan_driver;
#else
    fail(ErrorCode::not_found,
         "this build has no Vulkan back end; install the Vulkan headers, volk and glslc and build again");
#endif
  }
  return cpu_driver;
}

Backend backend_from_environment() {
  const char* const value = std::getenv("GST_DSP_BACKEND");
  if (value == nullptr || *value == '\0') return Backend::automatic;
  if (const auto backend = backend_named(value)) return *backend;
  fail(ErrorCode::settings, "GST_DSP_BACKEND={} is none of auto, cpu, cuda and vulkan", value);
}

BackendSurvey best_backend() {
  for (const Backend backend : {Backend::cuda, Backend::vulkan}) {
    BackendSurvey found = survey(backend);
    std::erase_if(found.devices, [](const DeviceInfo& info) { return info.is_software; });
    if (!found.devices.empty()) return found;
  }
  return survey(Backend::cpu);
}

}  // namespace

std::string_view name_of(Backend backend) { return names.at(static_cast<std::size_t>(backend)); }

std::optional<Backend> backend_named(std::string_view name) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names.at(index) == name) return static_cast<Backend>(index);
  }
  return std::nullopt;
}

BackendSurvey survey(Backend backend) {
  if (backend == Backend::automatic) return best_backend();
  try {
    return {backend, driver_of(backend).list(), {}};
  } catch (const Error& error) {
    return {backend, {}, error.what()};
  }
}

std::shared_ptr<Device> open_device(const DeviceChoice& choice) {
  const BackendSurvey found =
      survey(choice.backend == Backend::automatic ? backend_from_environment() : choice.backend);
  if (found.devices.empty()) {
    fail(ErrorCode::not_found, "backend={} is not available: {}", name_of(found.backend), found.problem);
  }
  if (choice.index < 0 || static_cast<std::size_t>(choice.index) >= found.devices.size()) {
    fail(ErrorCode::not_found, "device={} does not exist: the last one of backend={} is device={}",
         choice.index, name_of(found.backend), found.devices.size() - 1);
  }
  auto device = driver_of(found.backend).open(found.devices[choice.index], choice.threads);
  // Short copies and fills use this kernel. Loading it now avoids compiling while data flows.
  device->load(kernels::set_words, 0);
  return device;
}

}  // namespace dsp
