// Finds the spikes that best explain a window of scores. kernels/sort/peel.k describes the search.
#pragma once

#include <optional>

#include "core/engine/event_collector.h"
#include "core/sort/match/products.h"
#include "kernels/sort/peel.k"

namespace dsp::sorting {

/// A unit does not fire again within this time.
inline constexpr double dead_time_s = 0.4e-3;

struct Spike {
  /// Where its template starts in the window, in frames times `spike_phases`.
  std::uint32_t start;
  /// The index among the matcher's units.
  std::uint32_t unit;
  float scale;
  /// By how much it lowers the squared whitened residual, beyond what a similar unit or no spike would.
  float margin;

  /// Its whitened energy.
  [[nodiscard]] float energy(const Placement& placement) const {
    return scale * scale * placement.templates[unit].energy;
  }
};

class Peeler {
 public:
  Peeler(Stream& stream, Rate rate);

  /// Queues the search of `scores`, which are whole rows, and which it changes. The pitch may change only
  /// while no search is under way.
  void start(const Buffer<float>& scores, const Placement& placement, const Products& products);
  /// Waits for the oldest search. The spikes are in order of time.
  std::vector<Spike> finish();

 private:
  Stream& stream_;
  float dead_frames_;
  /// For each task of the kernel.
  std::vector<KernelHandle<kernels::PeelArgs>> kernels_;
  Pool cells_, masks_;
  std::uint32_t pitch_ = 0;
  std::optional<EventCollector> collector_;
  std::size_t pending_ = 0;
};

}  // namespace dsp::sorting
