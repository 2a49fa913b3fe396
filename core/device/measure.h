// Measures what a device can do at best, as a yardstick for the stages.
#pragma once

#include <cstddef>
#include <functional>

#include "core/device/stream.h"

namespace dsp {

struct DeviceSpeed {
  /// The size of the buffer that is copied: 512 MiB, or the most that the device has room for.
  std::size_t bytes = 0;
  /// A kernel that reads and writes each element once; bytes read plus bytes written, per second.
  double copy_bytes_per_s = 0;
  /// Between pinned host memory and the device.
  double upload_bytes_per_s = 0, download_bytes_per_s = 0;
  /// From launching an idle device's smallest kernel to knowing that it is done.
  double launch_s = 0;
};

DeviceSpeed measure_speed(Device& device);

/// The median over several rounds of the seconds that one call of `work` takes on the stream. A round has
/// `calls` of them, and then waits.
double seconds_per_call(Stream& stream, int calls, const std::function<void()>& work);

/// Copies with the kernel that `DeviceSpeed` measures. Both buffers start where their memory does, and their
/// size is a multiple of 4.
void copy_by_kernel(Stream& stream, const Buffer<float>& from, const Buffer<float>& to);

}  // namespace dsp
