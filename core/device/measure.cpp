#include "core/device/measure.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "kernels/copy/stream_copy.k"

namespace dsp {

double seconds_per_call(Stream& stream, int calls, const std::function<void()>& work) {
  std::array<double, 8> rounds{};
  for (double& seconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) work();
    stream.finish();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  // The first round warms up.
  std::sort(rounds.begin() + 1, rounds.end());
  return rounds[rounds.size() / 2];
}

void copy_by_kernel(Stream& stream, const Buffer<float>& from, const Buffer<float>& to) {
  // Many more threads than the device runs at once, so that none is left with a long tail.
  const std::size_t threads = std::min<std::size_t>(from.size() / kernels::stream_copy_run,
                                                    std::size_t{256} * stream.device().limits().busy_lanes);
  Launch launch(stream);
  launch.run(KernelHandle(stream.device(), kernels::stream_copy),
             {.x = launch.in(from),
              .y = launch.out(to),
              .count = static_cast<std::uint32_t>(from.size()),
              .threads = static_cast<std::uint32_t>(threads)},
             Grid::per_element(threads).costing(from.size() / std::max<std::size_t>(threads, 1)));
}

DeviceSpeed measure_speed(Device& device) {
  const DeviceLimits& limits = device.limits();
  const std::size_t bytes =
      std::min({std::size_t{512} << 20, limits.allocation_bytes, limits.memory_bytes / 4}) / 16 * 16;
  const std::size_t count = bytes / sizeof(float);
  Stream& stream = device.stream();
  const Buffer<float> from = zeros<float>(stream, count), to = zeros<float>(stream, count),
                      pinned(device, count, Space::host);
  std::ranges::fill(pinned.on_host(Access::write), 0);

  const bool is_gpu = device.info().is_asynchronous() && !device.info().is_software;
  const auto rate = [&](Stream& on, int calls, const std::function<void()>& work) {
    return static_cast<double>(bytes) / seconds_per_call(on, calls, work);
  };
  Stream& carrier = device.transfer_stream();
  return {
      .bytes = bytes,
      .copy_bytes_per_s = 2 * rate(stream, is_gpu ? 20 : 1, [&] { copy_by_kernel(stream, from, to); }),
      .upload_bytes_per_s = rate(carrier, 1, [&] { copy(carrier, pinned, to); }),
      .download_bytes_per_s = rate(carrier, 1, [&] { copy(carrier, from, pinned); }),
      .launch_s = seconds_per_call(stream, 100,
                                   [&] {
                                     copy_by_kernel(stream, from.view(0, kernels::stream_copy_run), to);
                                     stream.finish();
                                   }),
  };
}

}  // namespace dsp
