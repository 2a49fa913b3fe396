// Turns a signal into sorted spikes, with units that have been learned.
#pragma once

#include "core/sort/match/batches.h"
#include "core/sort/match/catalogue.h"
#include "core/sort/match/residual.h"

namespace dsp::sorting {

class Labeller {
 public:
  using Receive = std::function<void(Events)>;

  /// `units` are in the order of `lies_before`. They and `scene` must outlive the labeller.
  Labeller(Stream& stream, const Scene& scene, const std::vector<Unit>& units);

  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  void push(const Batch& batch, const Receive& receive);
  /// Waits for the batches that are under way.
  void drain(const Receive& receive) { advance(0, receive); }

  /// Since the last call.
  SpikeTotals take_totals() { return std::exchange(totals_, {}); }

 private:
  struct Work {
    Batch batch;
    Matched matched;
    std::vector<Cut> cuts;
    CutWaveforms residuals;
  };

  void advance(std::size_t lag, const Receive& receive);
  [[nodiscard]] std::int64_t frame_of(const Work& work, const Spike& spike) const;
  void cut_residuals(Work& work);
  [[nodiscard]] Events events_of(const Work& work) const;

  Stream& stream_;
  const Scene& scene_;
  Catalogue catalogue_;
  std::optional<Matcher> matcher_;
  Residual residual_;
  SpikeTotals totals_;
  std::deque<Work> matching_, cutting_;
};

}  // namespace dsp::sorting
