#include "core/ops/noise_levels.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {
namespace {

/// The median absolute deviation of a standard normal distribution.
constexpr double normal_deviation = 0.6744897501960817;

}  // namespace

NoiseLevels::NoiseLevels(Stream& stream, std::size_t most_frames)
    : stream_(stream), transpose_(stream.device(), kernels::transpose), centres_(stream, most_frames) {}

std::vector<double> NoiseLevels::measure(const Block& frames) const {
  Device& device = stream_.device();
  // A few channels at a time need little room beside the frames themselves.
  const std::size_t length = frames.frames(),
                    fitting = device.limits().block_bytes / (length * sizeof(float));
  const std::size_t batch = std::min(round_up(fitting + 1, kernels::widest_vector), frames.channels);
  const Buffer<float> room(device, batch * length), medians(device, batch),
      deviations(device, frames.channels);

  Launch launch(stream_);
  for (std::size_t first = 0; first < frames.channels; first += batch) {
    const std::size_t count = std::min(batch, frames.channels - first);
    const Buffer<float> rows = room.view(0, count * length);
    for (const bool is_distance : {false, true}) {
      launch.run(
          transpose_,
          {.x = launch.in(frames.samples.view(first, frames.samples.size() - first)),
           .y = launch.out(rows),
           .centres = launch.in(medians),
           .frames = static_cast<std::uint32_t>(length),
           .channels = static_cast<std::uint32_t>(frames.channels),
           .columns = static_cast<std::uint32_t>(count),
           .is_distance = is_distance},
          Grid::group_per_tile(length, count, kernels::transpose_tile, kernels::transpose_tile).costing(8));
      centres_.medians(rows, length, is_distance ? deviations.view(first, count) : medians);
    }
  }
  std::vector<double> levels;
  for (const float deviation : download(stream_, deviations)) levels.push_back(deviation / normal_deviation);
  return levels;
}

}  // namespace dsp
