// dsppca: projects the usable electrodes onto the eigenvectors of their covariance. It matches scikit-learn's
// `PCA`.
#include "core/stages/base/shared_options.h"
#include "core/stages/spatial/projection.h"

namespace dsp {
namespace {

class Pca final : public Projection {
 public:
  Pca(const OpContext& context, const Settings& settings) : Projection(context, settings, "PC") {}

 private:
  Rows rows_from(PrincipalAxes principal, const Block& /*frames*/) override {
    return std::move(principal.axes);
  }
};

OptionTable<Pca::Settings> pca_options() {
  using Settings = Pca::Settings;
  return projection_options<Settings>();
}

Stage<Pca> describe_pca() {
  return {
      {.name = "dsppca",
       .title = "Principal components",
       .summary = "Computes the principal components of the usable electrodes, after subtracting their "
                  "means. The analog and digital channels follow the components in the output",
       .usage = "components=2",
       .ports = {.changes_channels = true, .reads_faults = true},
       .examples = {{.options = "calibration=0.03 components=2", .channels = 3, .has_unique_result = false}}},
      pca_options()};
}

const Registration<describe_pca> pca_registration;

}  // namespace
}  // namespace dsp
