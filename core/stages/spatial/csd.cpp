// dspcsd: the current source density along each shank, as a fixed matrix. A channel with an outage is passed
// over like an unusable one.
#include "core/design/spatial/source_density.h"
#include "core/engine/stage.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Csd final : public MatrixOp {
 public:
  using Settings = SourceDensitySettings;

  Csd(const OpContext& context, const Settings& settings)
      : MatrixOp(context, source_density_montage(context.input.table, settings)), settings_(settings) {
    if (std::ranges::none_of(output().table, &Channel::is_active))
      context.logger.warn(
          "no shank has usable electrodes at three depths, so the current source density is 0");
  }

 private:
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) override {
    return source_density_montage(with_outages(input().table, list), settings_).matrix;
  }

  Settings settings_;
};

Stage<Csd> describe_csd() {
  using Settings = Csd::Settings;
  return {
      {.name = "dspcsd",
       .title = "Current source density",
       .summary = "Computes the current source density at each depth of each shank, in microamperes per "
                  "cubic millimetre. Sinks are negative. Analog and digital channels pass through unchanged",
       .usage = "smooth=40",
       .ports = {.changes_channels = true, .reads_faults = true},
       .examples = {{.options = "spacing=20 smooth=20", .channels = 4}}},
      {number("conductivity", &Settings::conductivity, {1e-6, 1e3},
              "Conductivity of the tissue, in siemens per metre"),
       number("smooth", &Settings::smooth_um, {0, 1e6},
              "Standard deviation of a Gaussian that smooths the result along the shank, in micrometres. 0 "
              "means no smoothing"),
       number("spacing", &Settings::spacing_um, {0, 1e6},
              "Distance between the electrodes of a linear probe, in micrometres. Those of each group are "
              "then taken in their order, the first at the tip. With 0, their positions are used")}};
}

const Registration<describe_csd> csd_registration;

}  // namespace
}  // namespace dsp
