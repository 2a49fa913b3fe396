// What is reported of units and their spikes. Units with the same number count as the one that fires most.
#pragma once

#include "core/base/logger.h"
#include "core/signal/events.h"
#include "core/signal/sorted_units.h"
#include "core/sort/match/peeler.h"
#include "core/sort/model/outline.h"

namespace dsp::sorting {

/// A record of `sorted_spike_fields`.
struct SortedSpike {
  Event event;
  struct Fields {
    std::int32_t unit;
    float scale, x_um, y_um;
    float features[spike_components][spike_feature_channels];
  } fields;

  void add_to(Events& events) const;
};

struct SpikeTotals {
  double seconds = 0;
  /// Those that were put out, and those that were left out because they lay in artefacts.
  std::size_t spikes = 0, dropped = 0;

  void warn_of_artefacts(const Logger& logger) const;
};

class Catalogue {
 public:
  /// Both must outlive it.
  Catalogue(const Scene& scene, const std::vector<Unit>& units);

  /// Fills in the units and their waveforms. It leaves the other numbers as they are.
  void describe(SortedUnits& sorted) const;

  [[nodiscard]] bool shows(std::uint32_t unit) const { return units_[unit].id != Unit::hidden; }
  /// The frame of the template that is a spike's time.
  [[nodiscard]] int peak_frame(std::uint32_t unit) const { return outlines_[unit].peak_frame; }
  [[nodiscard]] std::uint32_t channel(std::uint32_t unit) const {
    return scene_.sites.channels[outlines_[leaders_[unit]].peak_site];
  }
  /// The sites on which `label` needs the residual.
  [[nodiscard]] SiteRange sites_to_cut(std::uint32_t unit, const Placement& placement) const;
  /// `residual` is what all spikes leave of the signal there.
  [[nodiscard]] SortedSpike label(const Spike& spike, std::int64_t frame, const Placement& placement,
                                  WaveformView residual) const;

 private:
  const Scene& scene_;
  const std::vector<Unit>& units_;
  std::vector<Outline> outlines_;
  std::vector<std::size_t> leaders_;
};

}  // namespace dsp::sorting
