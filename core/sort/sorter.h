// The spike sorter, on a signal that has been filtered. docs/sorting.md explains the method.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/design/spatial/shanks.h"
#include "core/engine/upstream/replay.h"
#include "core/signal/sorted_units.h"

namespace dsp {

class Sorter {
 public:
  struct Setup {
    Signal signal;
    /// A folder with a saved model, or empty to learn the units.
    std::filesystem::path model;
    /// The numbers that say how the signal was filtered. They are saved with the model.
    std::vector<double> preprocessing;
    bool is_live = false;
    Logger logger;
  };
  /// Gives a motion for each shank.
  using MotionOf = std::function<std::vector<Motion>(const std::vector<Shank>&)>;
  using Receive = std::function<void(Events)>;

  /// Throws if the signal cannot be sorted, or if the model does not suit it.
  Sorter(Stream& stream, Setup setup, Receive receive);
  ~Sorter();

  /// The `Setup::preprocessing` of a saved model, which has `count` numbers.
  static std::vector<double> preprocessing_of(const std::filesystem::path& model, std::size_t count);
  /// The most frames by which a live sorter's spikes trail the signal.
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
