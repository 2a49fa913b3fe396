// Rebuilds unusable electrodes from those around them, with IBL's weights.
#include <algorithm>

#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/stage.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Interpolate final : public MatrixOp {
 public:
  struct Settings {
    double scale_um = 20;
    double exponent = 1.3;
  };

  Interpolate(const OpContext& context, const Settings& settings);
};

Interpolate::Interpolate(const OpContext& context, const Settings& settings)
    : MatrixOp(context, interpolation_montage(context.input.table, settings.scale_um, settings.exponent)) {
  const auto left = std::ranges::count_if(output().table, [](const Channel& channel) {
    return channel.is_electrode() && !channel.usable && !channel.is_outside;
  });
  if (left > 0)
    context.logger.warn(
        fmt::format("{} electrodes have no position or no sound neighbour, and stay unusable", left));
}

OptionTable<Interpolate::Settings> interpolate_options() {
  using Settings = Interpolate::Settings;
  return {
      number("distance", &Settings::scale_um, {1e-3, 1e9},
             "Distance at which a neighbour's weight has fallen to 1/e, in micrometres"),
      number("exponent", &Settings::exponent, {0, 100},
             "Power of a neighbour's relative distance with which weights fall"),
  };
}

Stage<Interpolate> describe_interpolate() {
  return {{.name = "dspinterpolate",
           .title = "Channel interpolation",
           .summary = "Rebuilds unusable electrodes within the brain from those around them, with "
                      "IBL's weights, and makes them usable"},
          interpolate_options()};
}

const Registration<describe_interpolate> interpolate_registration;

}  // namespace
}  // namespace dsp
