#include "core/device/transfers.h"

#include <algorithm>

namespace dsp {

void copy_on_host(Device& device, std::span<const std::byte> from, std::span<std::byte> to) {
  constexpr std::size_t piece = std::size_t{64} << 10;
  device.host_threads().for_each_run(divide_up(from.size(), piece), [&](std::size_t first, std::size_t end) {
    std::memcpy(&to[first * piece], &from[first * piece], std::min(end * piece, from.size()) - first * piece);
  });
}

void write_bytes(Stream& stream, std::span<const std::byte> from, const Bytes& to) {
  const Bytes target = to.view(0, from.size());
  if (from.empty()) return;
  Device& device = stream.device();
  const bool is_direct = !device.info().is_asynchronous();
  const Bytes first_stop = is_direct ? target : Bytes(device.staging(from.size()), 0, from.size());
  copy_on_host(device, from, first_stop.on_host(Access::write));
  if (!is_direct) stream.copy(first_stop, target);
}

void read_bytes(Stream& stream, const Bytes& from, std::span<std::byte> to) {
  check_range(0, from.size(), to.size());
  if (from.empty()) return;
  const Bytes last_stop =
      from.is_host_visible() ? from : Bytes(stream.device().staging(from.size()), 0, from.size());
  if (!from.is_host_visible()) stream.copy(from, last_stop);
  copy_on_host(stream.device(), last_stop.on_host(Access::read), to);
}

}  // namespace dsp
