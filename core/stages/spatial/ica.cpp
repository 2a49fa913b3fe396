// dspica: unmixes the usable electrodes into independent sources. It matches scikit-learn's `FastICA` with
// the logcosh contrast.
//
// The host iterates on the unmixing matrix, and the device computes each iteration's means over the
// calibration.
#include <algorithm>

#include "core/primitives/pointwise.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/spatial/projection.h"

namespace dsp {
namespace {

class Ica final : public Projection {
 public:
  struct Settings : Projection::Settings {
    int seed = 0;
    int iterations = 200;
    double tolerance = 1e-4;
  };

  Ica(const OpContext& context, const Settings& settings);

 private:
  Rows rows_from(PrincipalAxes principal, const Block& frames) override;

  Settings settings_;
  /// For each frame, these two compute tanh of every source, followed by the sources themselves.
  MatrixMultiply unmixer_;
  Pointwise squasher_;
  Covariance products_;
};

/// Relative to the first component's variance. A smaller variance is lost in the rounding of float32.
constexpr double min_variance = 1e-7;

/// All channels of the block whose covariance an iteration measures.
Neighbourhoods sources_and_squashed(std::size_t components) {
  // Each iteration takes time in proportion to their square.
  constexpr std::size_t max_components = 256;
  if (components > max_components)
    fail(ErrorCode::settings, "{} components are beyond the limit of {}; set components to fewer", components,
         max_components);
  return {all_neighbours(ChannelTable(2 * components)).front()};
}

Ica::Ica(const OpContext& context, const Settings& settings)
    : Projection(context, settings, "IC"),
      settings_(settings),
      unmixer_(stream()),
      squasher_(context, kernels::pointwise_tanh, 2 * components()),
      products_(stream(),
                settings.matrix_file.empty() ? sources_and_squashed(components()) : Neighbourhoods()) {
  std::vector<Pointwise::Line> lines(components());
  lines.resize(2 * components(), {.passes = true});
  squasher_.set(lines);
  for (Channel& channel : std::span(declared_output().table).first(components())) {
    channel.unit.clear();
    channel.resolution = normalised_resolution;
  }
}

Rows Ica::rows_from(PrincipalAxes principal, const Block& frames) {
  const std::size_t count = std::ranges::count_if(
      principal.variances, [&](double variance) { return variance > min_variance * principal.variances[0]; });
  if (count < components()) {
    context().logger.warn(fmt::format(
        "the electrodes span only {} dimensions, as after a mean reference, so the last {} components are 0",
        count, components() - count));
  }
  const auto padded = [&](Rows rows) {
    rows.resize(components(), std::vector<double>(principal.axes[0].size()));
    return rows;
  };
  Rows whitening(principal.axes.begin(), principal.axes.begin() + static_cast<std::ptrdiff_t>(count));
  if (count == 0) return padded({});
  for (std::size_t row = 0; row < count; ++row) {
    for (double& weight : whitening[row]) weight /= std::sqrt(principal.variances[row]);
  }

  const Block both{Buffer<float>(device(), frames.frames() * 2 * components()), 2 * components()};
  const auto measure = [&](const Rows& rows) {
    SparseMatrix twice = matrix_of(padded(rows));
    std::ranges::copy(SparseMatrix(twice), std::back_inserter(twice));
    unmixer_.set(twice, frames.channels);
    unmixer_.run(frames, both);
    squasher_.run(both, both);
    products_.measure(both);
    Contrast contrast{Rows(count)};
    for (std::uint32_t i = 0; i < count; ++i) {
      for (std::uint32_t j = 0; j < count; ++j)
        contrast.products[i].push_back(products_(i, components() + j));
      contrast.slopes.push_back(1 - products_(i, i) - std::pow(products_.mean(i), 2));
    }
    return contrast;
  };
  Unmixing unmixing = fast_ica(whitening, settings_.seed, settings_.iterations, settings_.tolerance, measure);
  if (!unmixing.has_converged) {
    context().logger.warn(fmt::format(
        "the components have not settled after iterations={}; raise that or calibration, or ask for fewer",
        settings_.iterations));
  }
  return padded(std::move(unmixing.rows));
}

OptionTable<Ica::Settings> ica_options() {
  using Settings = Ica::Settings;
  return join(
      {
          number("seed", &Settings::seed, {0, INT32_MAX},
                 "Seed of FastICA's random starting point, which decides the order of the sources"),
          number("iterations", &Settings::iterations, {1, 1e6},
                 "Maximum number of FastICA iterations. If it has not converged by then, it "
                 "stops with a warning"),
          number("tolerance", &Settings::tolerance, {0, 1},
                 "Convergence tolerance. FastICA stops when 1 - abs(cos(a)) is within this for every source, "
                 "where a is the angle by which its weights turned in one iteration"),
      },
      projection_options<Settings>());
}

Stage<Ica> describe_ica() {
  return {{.name = "dspica",
           .title = "Independent components",
           .summary =
               "Separates the usable electrodes into independent components of variance 1, by FastICA with "
               "the logcosh contrast. The analog and digital channels follow the components in the output",
           .usage = "components=2",
           .ports = {.changes_channels = true, .reads_faults = true},
           .examples = {{.options = "calibration=0.03 components=2 tolerance=0.01",
                         .channels = 3,
                         .has_unique_result = false}}},
          ica_options()};
}

const Registration<describe_ica> ica_registration;

}  // namespace
}  // namespace dsp
