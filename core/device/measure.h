// Measures a device's peak bandwidth and launch latency, against which stages are compared.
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
  /// The time from launching the smallest kernel on an idle device until the host sees that it is done.
  double launch_s = 0;
};

DeviceSpeed measure_speed(Device& device);

/// The seconds that one call of `work` takes, as the median of several rounds. Each round makes `calls` calls
/// and then waits for the stream.
double seconds_per_call(Stream& stream, int calls, const std::function<void()>& work);

/// Copies with the kernel that `DeviceSpeed` measures. Both buffers must start at offset 0 of their memory,
/// and their size must be a multiple of 4.
void copy_by_kernel(Stream& stream, const Buffer<float>& from, const Buffer<float>& to);

}  // namespace dsp
