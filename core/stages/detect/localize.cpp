// dsplocalize: estimates each spike's position as the weighted mean of its sites' positions. It matches
// SpikeInterface's `center_of_mass`.
#include <cmath>

#include "core/engine/stage.h"
#include "core/stages/base/event_op.h"

namespace dsp {
namespace {

class Localize final : public WaveformOp {
 public:
  enum class Weight { peak_to_peak, energy };

  struct Settings {
    Weight weight = Weight::peak_to_peak;
  };

  Localize(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::string more_fields() const override { return fields_with("x:<f4,y:<f4"); }
  void take(const Events& events, Output& output) override;

 private:
  [[nodiscard]] double weight_of(std::size_t site) const;

  Weight weight_;
};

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
    // Positions are summed relative to the event's own channel, so a flat waveform gets that channel's
    // position.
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

OptionTable<Localize::Settings> localize_options() {
  using Settings = Localize::Settings;
  const Choices weights{
      "SiteWeight",
      {{Localize::Weight::peak_to_peak, "peak-to-peak", "The waveform's maximum minus its minimum"},
       {Localize::Weight::energy, "energy", "The square root of the waveform's sum of squares"}}};
  return {choice("weight", &Settings::weight, weights, "Weight of each channel in the centre of mass")};
}

Stage<Localize> describe_localize() {
  return {
      {.name = "dsplocalize",
       .title = "Spike positions",
       .category = StageSummary::Category::analyzer,
       .summary = "Adds to each spike its position, x and y in micrometres: the centre of mass of its "
                  "waveform's channels. It needs the waveforms that dspdetect attaches with before and after",
       .ports = {.input = Port::events, .output = Port::events}},
      localize_options()};
}

const Registration<describe_localize> localize_registration;

}  // namespace
}  // namespace dsp
