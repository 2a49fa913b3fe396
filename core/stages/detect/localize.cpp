#include "core/stages/detect/localize.h"

#include <cmath>

#include "core/base/error.h"

namespace dsp {

Localize::Localize(const OpContext& context, const Settings& settings)
    : WaveformOp(context), weight_(settings.weight) {
  for (const Channel& channel : input().table) {
    if (channel.is_active() && !channel.position)
      fail(ErrorCode::settings, "localising needs positions, and {} has none; give them with a probe-file",
           channel.name);
  }
}

double Localize::weight_of(std::size_t site) const {
  double minimum = HUGE_VAL, maximum = -HUGE_VAL, energy = 0;
  for (std::size_t index = site; index < waveform_.size(); index += sites()) {
    const double value = waveform_[index];
    minimum = std::min(minimum, value);
    maximum = std::max(maximum, value);
    energy += value * value;
  }
  return weight_ == Weight::energy ? std::sqrt(energy) : maximum - minimum;
}

void Localize::take(const Events& events, Output& output) {
  std::vector<float> places;
  for (std::size_t index = 0; index < events.records.size(); ++index) {
    load(events, index);
    // Sums are taken about the event's own channel, which is also the answer for a flat waveform.
    const Position own = input().table[events.records[index].channel].position.value_or(Position{});
    double x_um = 0, y_um = 0, mass = 0;
    for (std::size_t site = 0; site < sites(); ++site) {
      if (sites_[site] < 0) continue;
      const Position place = input().table[sites_[site]].position.value_or(own);
      const double weight = weight_of(site);
      x_um += weight * (place.x_um - own.x_um);
      y_um += weight * (place.y_um - own.y_um);
      mass += weight;
    }
    if (mass == 0) mass = 1;
    places.insert(places.end(),
                  {static_cast<float>(own.x_um + x_um / mass), static_cast<float>(own.y_um + y_um / mass)});
  }
  output.put(extended(events, places));
}

}  // namespace dsp
