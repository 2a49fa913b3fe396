#include "core/device/backends.h"

#include <algorithm>
#include <array>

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
    {Backend::hip, "hip", 10, hip_if_built, "ROCm's runtime, Clang 18 or later and its lld"},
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

}  // namespace

std::span<const BackendInfo> backend_table() { return backend_rows; }

const BackendInfo& info_of(Backend backend) {
  const auto* row = std::ranges::find(backend_rows, backend, &BackendInfo::backend);
  if (row == backend_rows.end()) throw std::invalid_argument("only choose_device resolves backend=auto");
  return *row;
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

bool BackendSurvey::is_usable() const {
  return std::ranges::any_of(devices, [](const DeviceInfo& info) { return info.problem.empty(); });
}

const DeviceInfo& BackendSurvey::device(int index) const {
  if (devices.empty())
    fail(ErrorCode::not_found, "backend={} is not available: {}", name_of(backend), problem);
  const auto found = std::ranges::find(devices, index, &DeviceInfo::index);
  if (found == devices.end()) {
    fail(ErrorCode::not_found, "device={} does not exist: the last one of backend={} is device={}", index,
         name_of(backend), devices.back().index);
  }
  if (!found->problem.empty()) {
    fail(ErrorCode::not_found, "backend={} is not available on {} (device={}): {}", name_of(backend),
         found->name, index, found->problem);
  }
  return *found;
}

BackendSurvey survey(Backend backend) {
  BackendSurvey found{backend};
  try {
    found.devices = driver_of(backend).list();
    if (!found.is_usable()) found.problem = found.devices.at(0).problem;
  } catch (const Error& error) {
    found.problem = error.what();
    found.is_broken = error.code() != ErrorCode::not_found;
  }
  return found;
}

std::shared_ptr<Device> open_device(const DeviceChoice& choice) {
  const DeviceInfo info = survey(choice.backend).device(choice.index);
  auto device = driver_of(info.backend).open(info, choice.threads);
  // Short copies and fills use this kernel. Loading it now avoids compiling while data flows.
  device->load(kernels::set_words, 0);
  return device;
}

}  // namespace dsp
