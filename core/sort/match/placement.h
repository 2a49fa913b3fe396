// The units' templates at one moment's drift, laid out on the device for the matcher's kernels.
#pragma once

#include <memory>

#include "core/device/pool.h"
#include "core/device/stream.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {

/// The arguments of mix_channels.k, which turns the output of filter_bank.k into scores.
struct ScoreWeights {
  Buffer<std::uint32_t> starts, inputs;
  Buffer<float> weights, constants;
};

struct Placement {
  /// For each unit:
  std::vector<float> drifts_um;
  std::vector<Scorer> templates;
  /// Where each starts in `subtracted`.
  std::vector<std::uint32_t> template_starts;

  std::uint32_t panels = 0, jobs = 0;
  /// The columns of the scores: the units, and as many more as fill the last panel.
  [[nodiscard]] std::uint32_t pitch() const { return panels * kernels::unit_panel; }
  ScoreWeights scoring;
  /// The arguments of template_products.k, beside `scoring.weights`.
  Buffer<std::uint32_t> product_jobs;
  Buffer<float> weighted;
  /// Those of peel.k.
  Buffer<float> limits;
  Buffer<std::uint32_t> units, sources;
  /// The templates for subtract_spikes.k.
  Buffer<float> subtracted;
};

class Placer {
 public:
  /// `scene` and `lagged` must outlive this.
  Placer(Stream& stream, const Scene& scene, const LaggedShapes& lagged);

  /// They are in the order of `lies_before`, and there is at least one. They must outlive their use.
  void set_units(std::vector<const Unit*> units);
  [[nodiscard]] const std::vector<const Unit*>& units() const { return units_; }
  /// As long as no unit has moved, it returns the same placement again.
  std::shared_ptr<const Placement> at(double time_s);

 private:
  struct Panel {
    /// The sites of all its templates, and those that hold nearly all of their energy.
    SiteRange sites, core;
    std::uint32_t first_entry = 0;
  };

  [[nodiscard]] std::vector<Panel> make_templates(Placement& placement) const;
  void upload(Placement& placement, std::span<const Panel> panels);

  Stream& stream_;
  const Scene& scene_;
  const LaggedShapes& lagged_;
  std::vector<const Unit*> units_;
  /// `peel_rivals` entries for each unit.
  std::vector<std::uint32_t> rivals_;
  std::shared_ptr<const Placement> latest_;
  Pool staged_, uploaded_;
};

}  // namespace dsp::sorting
