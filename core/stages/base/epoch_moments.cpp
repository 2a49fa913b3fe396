#include "core/stages/base/epoch_moments.h"

#include <algorithm>
#include <cmath>

namespace dsp {

void EpochMoments::add(const Epoch& epoch) {
  ++epochs_;
  for (std::size_t index = 0; index < places_.size(); ++index) {
    if (epoch.is_lost[index] != 0) continue;
    Place& place = places_[index];
    const double step = epoch.values[index] - place.mean;
    place.mean += step / ++place.count;
    place.squares += step * (epoch.values[index] - place.mean);
  }
}

std::vector<float> EpochMoments::mean() const {
  std::vector<float> means(places_.size());
  std::ranges::transform(places_, means.begin(),
                         [](const Place& place) { return static_cast<float>(place.mean); });
  return means;
}

std::vector<float> EpochMoments::spread() const {
  std::vector<float> spreads(places_.size());
  std::ranges::transform(places_, spreads.begin(), [](const Place& place) {
    return static_cast<float>(std::sqrt(place.squares / std::max(place.count - 1, 1.0)));
  });
  return spreads;
}

}  // namespace dsp
