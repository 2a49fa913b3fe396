// Collects what the quality metrics need of a sorter's spikes, in 20 bytes for each.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/signal/sorted_units.h"

namespace dsp {

/// Shape [components][feature channels].
using SpikeFeatures = std::array<float, spike_components * spike_feature_channels>;

/// The spikes of one unit, in order.
struct SpikeTrain {
  /// As SpikeInterface samples them by default.
  static constexpr std::size_t max_features = 500;
  static constexpr std::array<std::size_t, 3> synchrony_sizes{2, 4, 8};

  std::vector<std::int64_t> frames;
  std::vector<float> amplitudes, scales, depths_um;
  /// Those of all spikes, or of a random sample of `max_features`.
  std::vector<SpikeFeatures> features;
  /// For each of `synchrony_sizes`, how many spikes lie on a frame that holds at least that many in all.
  std::array<std::size_t, synchrony_sizes.size()> synchronous{};

  [[nodiscard]] std::size_t size() const { return frames.size(); }
};

class SpikeCollector {
 public:
  struct Spike {
    /// Counted from the first frame that was sorted, without the gaps.
    std::int64_t frame;
    std::size_t unit;
    float amplitude, scale, depth_um;
  };

  /// Frames must not decrease.
  void add(const Spike& spike, const SpikeFeatures& features);
  /// A train for each of that many units.
  [[nodiscard]] std::vector<SpikeTrain> finish(std::size_t units) &&;

 private:
  void count_synchrony();

  std::vector<SpikeTrain> trains_;
  /// The latest frame, and the units that fired on it.
  std::int64_t frame_ = 0;
  std::vector<std::size_t> firing_;
};

}  // namespace dsp
