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
  /// Waits while another thread or process has this verdict, so that a device is checked only once.
  explicit Verdict(const DeviceInfo& device);

  /// Why the device has failed, or an empty text if it has passed. Nothing if it has not been checked.
  [[nodiscard]] std::optional<std::string> problem() const;
  void remember(const std::string& problem) const;
  void forget() const;

 private:
  std::string subject_;
  std::filesystem::path path_;
  std::optional<os::FileLock> lock_;
};

}  // namespace dsp
