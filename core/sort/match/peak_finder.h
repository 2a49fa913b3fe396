// Finds spikes of unknown units, of either sign, by a matched filter: the basis's first shape, under a narrow
// and a wide Gaussian around each site.
#pragma once

#include "core/engine/event_collector.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/matrix_multiply.h"
#include "core/sort/model/unit.h"
#include "kernels/sort/local_peaks.k"

namespace dsp::sorting {

struct Peak {
  /// As in `Spike`.
  std::uint32_t start;
  std::uint32_t site;
  /// The magnitude of the filter's output, in standard deviations of the noise.
  float size;
};

class PeakFinder {
 public:
  PeakFinder(Stream& stream, const Scene& scene);

  /// Call it when the scene's noise has changed.
  void take_noise();
  /// Queues the search of a window, which has a channel for each site.
  void start(const Block& window);
  /// Waits for the oldest search. The peaks are in order of time.
  std::vector<Peak> finish();

 private:
  Stream& stream_;
  const Scene& scene_;
  DirectFir in_time_;
  MatrixMultiply in_space_;
  KernelHandle<kernels::LocalPeaksArgs> kernel_;
  Buffer<std::uint32_t> near_;
  Pool filtered_, scores_;
  EventCollector collector_;
  std::size_t pending_ = 0;
};

}  // namespace dsp::sorting
