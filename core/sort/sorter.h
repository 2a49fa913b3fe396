// The spike sorter for a filtered signal that can be read several times. docs/sorting.md explains the method.
#pragma once

#include <functional>
#include <memory>

#include "core/design/spatial/shanks.h"
#include "core/engine/upstream/replay.h"
#include "core/signal/sorted_units.h"
#include "core/sort/model/sorter_setup.h"

namespace dsp {

class Sorter {
 public:
  /// Gives a motion for each shank.
  using MotionOf = std::function<std::vector<Motion>(const std::vector<Shank>&)>;
  using Receive = std::function<void(Events)>;

  /// Throws if the signal cannot be sorted, or if the model does not suit it.
  Sorter(Stream& stream, SorterSetup setup, Receive receive);
  ~Sorter();

  /// The most frames by which the spikes trail the signal.
  [[nodiscard]] std::size_t latency_frames() const;

  /// Learns the units, or where those of the saved model lie. It must come before the first block.
  SortedUnits learn(const Replay& replay, const Origin& origin, const MotionOf& motion_of);
  void push(const Block& block);
  /// Ends a segment.
  void drain();
  /// Warns if many spikes were lost to artefacts since the last call, or if a saved model found far too few.
  void report();
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dsp
