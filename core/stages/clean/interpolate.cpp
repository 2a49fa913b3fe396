// dspinterpolate: replaces each unusable electrode by a weighted mean of the others in its group, with
// weights exp(-(distance / scale)^exponent). It matches IBL's `interpolate_bad_channels`.
#include <algorithm>

#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/stage.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Interpolate final : public MatrixOp {
 public:
  struct Settings {
    std::optional<double> scale_um;
    double exponent = 1.3;
  };

  Interpolate(const OpContext& context, const Settings& settings);
};

Interpolate::Interpolate(const OpContext& context, const Settings& settings)
    : MatrixOp(context, interpolation_montage(context.input.table,
                                              settings.scale_um ? *settings.scale_um
                                                                : interpolation_scale_um(context.input.table),
                                              settings.exponent)) {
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
             "Length scale of the weights, in micrometres. A neighbour that is d micrometres away has the "
             "weight exp(-(d / distance)^exponent). If it is not set, it is 20, or the distance between "
             "neighbouring electrodes if that is above 30")
          .reads_as(20),
      number("exponent", &Settings::exponent, {0, 100},
             "Exponent in a neighbour's weight, exp(-(d / distance)^exponent). A larger value cuts distant "
             "neighbours off more sharply"),
  };
}

Stage<Interpolate> describe_interpolate() {
  return {{.name = "dspinterpolate",
           .title = "Channel interpolation",
           .summary = "Replaces each unusable electrode by a weighted mean of its neighbours, by IBL's "
                      "method, and marks it usable. Electrodes outside the brain are left as they are"},
          interpolate_options()};
}

const Registration<describe_interpolate> interpolate_registration;

}  // namespace
}  // namespace dsp
