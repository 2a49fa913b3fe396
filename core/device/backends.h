// Finds and opens devices.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/device/device.h"

namespace dsp {

struct Driver;

/// All that general code may know of a back end.
struct BackendInfo {
  Backend backend;
  /// As in `backend=cuda`.
  const char* name;
  /// DLPack's number for the kind of memory that its devices take from arrays, or 0.
  int dlpack_type;
  /// Null if this build lacks it.
  const Driver* driver;
  /// What a build needs in order to have it.
  const char* requirements;
};

/// In the order in which `automatic` tries them.
std::span<const BackendInfo> backend_table();
/// Not for `automatic`.
const BackendInfo& info_of(Backend backend);
/// All but `automatic`, in the order of their values.
std::vector<Backend> real_backends();

/// The name in its row, or "auto".
std::string_view name_of(Backend backend);
std::optional<Backend> backend_named(std::string_view name);

struct DeviceChoice {
  /// Only `choose_device` takes `automatic`.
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
  /// If no device is usable: why, and what to install.
  std::string problem;
  /// Whether the driver is installed, but fails before it lists any device.
  bool is_broken = false;

  [[nodiscard]] bool is_usable() const;
  /// Throws, with the reason, if it is absent or has a `problem`.
  [[nodiscard]] const DeviceInfo& device(int index) const;
};

/// What a back end offers on this machine, without opening a device.
BackendSurvey survey(Backend backend);

}  // namespace dsp
