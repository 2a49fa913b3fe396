// Finds and opens devices.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/device/device.h"

namespace dsp {

/// "auto", "cpu", "cuda" or "vulkan".
std::string_view name_of(Backend backend);
std::optional<Backend> backend_named(std::string_view name);

inline constexpr std::array real_backends{Backend::cpu, Backend::cuda, Backend::vulkan};

struct DeviceChoice {
  /// `automatic` is what GST_DSP_BACKEND names, else CUDA, then a Vulkan GPU, then the CPU.
  Backend backend = Backend::automatic;
  int index = 0;
  /// Host threads; 0 for all cores.
  int threads = 0;
};

/// Opens a new device on every call, so that a lost device is never handed out again. Throws, with the reason
/// and the remedy, if the chosen back end is unusable.
std::shared_ptr<Device> open_device(const DeviceChoice& choice);

struct BackendSurvey {
  Backend backend;
  std::vector<DeviceInfo> devices;
  /// Why there is no device, and what to install.
  std::string problem;
};

/// What a back end offers on this machine, without opening a device.
BackendSurvey survey(Backend backend);

}  // namespace dsp
