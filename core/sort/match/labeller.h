// Turns a signal into sorted spikes, with units that have been learned.
#pragma once

#include "core/signal/sorted_units.h"
#include "core/sort/match/batches.h"
#include "core/sort/match/residual.h"
#include "core/sort/model/outline.h"

namespace dsp::sorting {

class Labeller {
 public:
  using Receive = std::function<void(Events)>;

  /// `units` are in the order of `lies_before`. They and `scene` must outlive the labeller. `lag` is how many
  /// batches may be under way on the device.
  Labeller(Stream& stream, const Scene& scene, const std::vector<Unit>& units, std::size_t lag);

  /// Fills in the units and their waveforms. Units with the same number count as the one that fires most.
  void describe(SortedUnits& sorted) const;
  void push(const Batch& batch, const Receive& receive);
  /// Waits for the batches that are under way.
  void drain(const Receive& receive) { advance(0, receive); }

  struct Totals {
    double seconds = 0;
    /// Those that were put out, and those that were left out because they lay in artefacts.
    std::size_t spikes = 0, dropped = 0;
  };
  /// Since the last call.
  Totals take_totals() { return std::exchange(totals_, {}); }

 private:
  struct Work {
    Batch batch;
    Matched matched;
    std::vector<Cut> cuts;
    CutWaveforms residuals;
  };

  void advance(std::size_t lag, const Receive& receive);
  void cut_residuals(Work& work);
  [[nodiscard]] Events events_of(const Work& work) const;

  Stream& stream_;
  const Scene& scene_;
  const std::vector<Unit>& units_;
  std::size_t lag_;
  std::vector<Outline> outlines_;
  std::vector<std::size_t> leaders_;
  std::optional<Matcher> matcher_;
  Residual residual_;
  Totals totals_;
  std::deque<Work> matching_, cutting_;
};

}  // namespace dsp::sorting
