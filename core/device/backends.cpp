#include "core/device/backends.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/base/error.h"
#include "core/device/driver.h"
#include "kernels/copy/set_words.k"

namespace dsp {
namespace {

#ifdef DSP_HAVE_CUDA
constexpr const Driver* cuda_if_built = &cuda_driver;
#else
constexpr const Driver* cuda_if_built = nullptr;
#endif
#ifdef DSP_HAVE_HIP
constexpr const Driver* hip_if_built = &hip_driver;
#else
constexpr const Driver* hip_if_built = nullptr;
#endif
#ifdef DSP_HAVE_VULKAN
constexpr const Driver* vulkan_if_built = &vulkan_driver;
#else
constexpr const Driver* vulkan_if_built = nullptr;
#endif

constexpr auto backend_rows = std::to_array<BackendInfo>({
    {Backend::cuda, "cuda", 2, cuda_if_built, "the CUDA Toolkit"},
    {Backend::hip, "hip", 10, hip_if_built, "HIP's compiler and headers"},
    {Backend::vulkan, "vulkan", 0, vulkan_if_built, "the Vulkan headers, volk and glslc"},
    {Backend::cpu, "cpu", 1, &cpu_driver, ""},
});

const Driver& driver_of(Backend backend) {
  const BackendInfo& row = info_of(backend);
  if (row.driver == nullptr) {
    fail(ErrorCode::not_found, "this build has no {} back end; install {} and build again", row.name,
         row.requirements);
  }
  return *row.driver;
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

std::span<const BackendInfo> backend_table() { return backend_rows; }

const BackendInfo& info_of(Backend backend) {
  return *std::ranges::find(backend_rows, backend, &BackendInfo::backend);
}

std::vector<Backend> real_backends() {
  std::vector<Backend> all(backend_rows.size());
  std::ranges::transform(backend_rows, all.begin(), &BackendInfo::backend);
  std::ranges::sort(all);
  return all;
}

std::string_view name_of(Backend backend) {
  return backend == Backend::automatic ? "auto" : info_of(backend).name;
}

std::optional<Backend> backend_named(std::string_view name) {
  if (name == name_of(Backend::automatic)) return Backend::automatic;
  const auto* row = std::ranges::find(backend_rows, name, &BackendInfo::name);
  return row == backend_rows.end() ? std::nullopt : std::optional(row->backend);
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
  if (const std::string& problem = found.devices[choice.index].problem; !problem.empty())
    fail(ErrorCode::not_found, "backend={} device={} is not usable: {}", name_of(found.backend), choice.index,
         problem);
  auto device = driver_of(found.backend).open(found.devices[choice.index], choice.threads);
  // Short copies and fills use this kernel. Loading it now avoids compiling while data flows.
  device->load(kernels::set_words, 0);
  return device;
}

}  // namespace dsp
