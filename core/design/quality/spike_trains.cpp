#include "core/design/quality/spike_trains.h"

#include <algorithm>

#include "core/base/random.h"

namespace dsp {

void SpikeCollector::add(const Spike& spike, const SpikeFeatures& features) {
  if (spike.frame != frame_) count_synchrony();
  frame_ = spike.frame;
  if (std::ranges::find(firing_, spike.unit) == firing_.end()) firing_.push_back(spike.unit);

  if (spike.unit >= trains_.size()) trains_.resize(spike.unit + 1);
  SpikeTrain& train = trains_[spike.unit];
  train.frames.push_back(spike.frame);
  train.amplitudes.push_back(spike.amplitude);
  train.scales.push_back(spike.scale);
  train.depths_um.push_back(spike.depth_um);
  // Reservoir sampling: every spike so far is in the sample with the same probability.
  if (train.features.size() < SpikeTrain::max_features) return train.features.push_back(features);
  const std::uint64_t place = Noise(spike.unit).bits(std::ssize(train.frames)) % train.size();
  if (place < SpikeTrain::max_features) train.features[place] = features;
}

void SpikeCollector::count_synchrony() {
  for (std::size_t index = 0; index < SpikeTrain::synchrony_sizes.size(); ++index) {
    if (firing_.size() < SpikeTrain::synchrony_sizes[index]) break;
    for (const std::size_t unit : firing_) ++trains_[unit].synchronous[index];
  }
  firing_.clear();
}

std::vector<SpikeTrain> SpikeCollector::finish(std::size_t units) && {
  count_synchrony();
  trains_.resize(units);
  return std::move(trains_);
}

}  // namespace dsp
