// Where each spike is: the centre of mass of its sites, as SpikeInterface's `center_of_mass` has it.
#pragma once

#include "core/stages/base/event_op.h"

namespace dsp {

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

}  // namespace dsp
