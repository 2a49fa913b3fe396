#include "core/io/simulate/firing.h"

#include <cmath>
#include <numbers>

namespace dsp {
namespace {

constexpr double firing_slot_s = 0.25;
/// After each spike of a cell with bursts, another follows with this probability.
constexpr double burst_goes_on = 0.5;
constexpr int longest_burst = 6;

}  // namespace

Firing::Firing(const Noise& random, double rate_hz, bool has_bursts)
    : slots_(random.branch(0)),
      events_hz_(has_bursts ? rate_hz * (1 - burst_goes_on) : rate_hz),
      offset_s_(random.uniform(1, 1, 1 + firing_slot_s)),
      swell_period_s_(random.uniform(2, 10, 100)),
      swell_phase_(random.uniform(3, 0, 1)),
      smallest_scale_(has_bursts ? static_cast<float>(random.uniform(4, 0.55, 0.75)) : 1) {}

void Firing::list(double first_s, double end_s, std::vector<Spike>& spikes) const {
  for (auto slot = static_cast<std::int64_t>((first_s + offset_s_) / firing_slot_s);; ++slot) {
    double time_s = static_cast<double>(slot) * firing_slot_s - offset_s_;
    if (time_s >= end_s) return;
    const double last_s = std::min(time_s + firing_slot_s - refractory_s, end_s),
                 rate_hz =
                     events_hz_ *
                     (1 + 0.5 * std::sin(2 * std::numbers::pi * (time_s / swell_period_s_ + swell_phase_)));
    const Noise random = slots_.branch(slot);
    std::int64_t draws = 0;
    const auto draw = [&](double low, double high) { return random.uniform(draws++, low, high); };
    for (int in_burst = 0;; time_s += refractory_s) {
      time_s += in_burst > 0 ? draw(0, 5e-3) : -std::log(1 - draw(0, 1)) / rate_hz;
      if (time_s >= last_s) break;
      const double scale =
          std::lerp(double{smallest_scale_}, 1.0, std::pow(0.55, in_burst)) * draw(0.93, 1.07);
      if (time_s >= first_s) spikes.push_back({time_s, static_cast<float>(scale)});
      in_burst = smallest_scale_ < 1 && in_burst + 1 < longest_burst && draw(0, 1) < burst_goes_on
                     ? in_burst + 1
                     : 0;
    }
  }
}

}  // namespace dsp
