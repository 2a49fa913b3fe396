// The spike sorter for a live signal that has been filtered causally. docs/live-sorting.md explains the
// method.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/device/stream.h"
#include "core/signal/events.h"
#include "core/signal/losses.h"
#include "core/signal/sorted_units.h"
#include "core/sort/model/sorter_setup.h"

namespace dsp {

class LiveSorter {
 public:
  struct Settings {
    std::optional<double> calibration_s;
    bool follows_drift = true;
    std::optional<std::size_t> max_units;
    /// The numbers that an earlier sorter has given out in this stream.
    std::size_t used_numbers = 0;
  };
  using Receive = std::function<void(Events)>;

  /// Throws if the signal cannot be sorted, or if the model does not suit it.
  LiveSorter(Stream& stream, const SorterSetup& setup, const Settings& settings, Receive receive);
  ~LiveSorter();

  /// The most frames by which the spikes trail the signal.
  [[nodiscard]] std::size_t latency_frames() const;
  /// All numbers of units are below this.
  [[nodiscard]] std::size_t max_units() const;
  /// Those of all spikes so far. Null until it has calibrated.
  [[nodiscard]] std::shared_ptr<const SortedUnits> units() const;

  /// It learns nothing from the frames in `losses`.
  void push(const Block& block, const Losses& losses);
  /// Ends a segment.
  void drain();
  /// Warns if it has not yet calibrated, or if many spikes were lost to artefacts since the last call.
  void report();
  void reset();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace dsp
