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

  /// Tells of samples that say nothing of the tissue, before they are pushed. It learns nothing from them,
  /// and labels no spike that rests on them. The channel may be `Fault::all_channels`.
  void lose(std::int32_t channel, FrameSpan span);
  /// The same holds for the frames that `losses` has on all channels.
  void push(const Block& block, const Losses& losses);
  /// For when the stream goes back in time.
  void forget_losses();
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
