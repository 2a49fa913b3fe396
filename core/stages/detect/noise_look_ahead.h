// Drops the events that passed their threshold only because it had not yet followed a rise of the noise.
//
// `NoiseTracker` needs eight pieces to see a rise. From a file, events can wait that long. The samples need
// not, so the detector still finds them in cache.
#pragma once

#include <deque>

#include "core/device/pool.h"
#include "core/primitives/noise_tracker.h"
#include "core/signal/events.h"

namespace dsp {

class NoiseLookAhead {
 public:
  NoiseLookAhead(Stream& stream, const NoiseTracker& tracker)
      : stream_(stream),
        tracker_(tracker),
        copies_(stream.device(), tracker.constants().is_host_visible() ? Space::device : Space::host) {}

  /// Call it after each block that the tracker is given. It starts the download of the new levels.
  void fetch();
  /// The frame before which events can be sifted without waiting for the latest `lag` downloads.
  [[nodiscard]] std::int64_t known_until(std::size_t lag) const;
  /// The events lie before `known_until`, or at the end of a segment.
  void sift(Events& events, double threshold);
  void reset() { levels_.clear(); }

 private:
  [[nodiscard]] std::span<const float> row_of(std::int64_t piece) const;

  Stream& stream_;
  const NoiseTracker& tracker_;
  Pool copies_;
  /// Consecutive rows of the tracker's levels, in host memory.
  std::deque<Block> levels_;
};

}  // namespace dsp
