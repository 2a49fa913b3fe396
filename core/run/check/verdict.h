// Remembers whether a device has passed its check, for that device, its driver and this build's kernels.
//
// Each verdict is a small text file in the folder gst-dsp of the user's cache. Where that cannot be written,
// nothing is remembered.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/os/file_lock.h"
#include "core/device/device.h"

namespace dsp {

class Verdict {
 public:
  explicit Verdict(DeviceInfo device) : device_(std::move(device)) {}

  /// Call this before changing the verdict. It waits while another thread or process has claimed it, so that
  /// a device is checked only once.
  void claim();
  /// Why the device has failed, or an empty text if it has passed. Nothing if it has not been checked.
  [[nodiscard]] std::optional<std::string> problem() const;
  /// Notes that a check starts. If two in a row never end, the device has failed: a driver that crashes or
  /// hangs must not do so at every start. One may be the user's Ctrl-C.
  void begin() const;
  void remember(const std::string& problem) const;
  void forget() const;

 private:
  [[nodiscard]] std::string subject() const;
  /// Empty if the folder does not exist.
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] std::string read() const;
  void write(std::string_view line) const;

  DeviceInfo device_;
  std::optional<os::FileLock> lock_;
};

}  // namespace dsp
