// The learning half of a live sorter. It calibrates on the first chunks. It then matches each chunk itself,
// to follow the drift and to collect spikes for its rounds.
#pragma once

#include "core/sort/learn/calibration.h"
#include "core/sort/live/chunk.h"
#include "core/sort/live/drift_tracker.h"
#include "core/sort/live/live_model.h"
#include "core/sort/live/roster.h"

namespace dsp::sorting {

class Follower {
 public:
  struct Setup {
    /// That on which it works, and those for which it makes the model.
    Stream &own, &scoring, &host;
    double calibration_s;
    bool follows_drift;
    std::size_t max_units;
  };

  Follower(Setup setup, Calibration calibration, const Signal& signal, Logger logger);

  /// The chunks come in order of time, but some may be left out. Returns the model after it, or null while it
  /// calibrates or the signal is flat.
  std::shared_ptr<const LiveModel> take(Chunk chunk);

 private:
  /// How well the units of a shank explain a second of signal.
  struct Fit {
    double margins = 0, peaks = 0;
  };

  /// Returns false if the signal is of no use.
  bool calibrate();
  /// Returns the number of spikes of units with a number.
  /// The chunk is the last of `recent`.
  std::size_t follow(std::span<const Chunk> recent);
  /// If the noise of the latest chunk has changed much on any site, measures it again on that chunk alone.
  void watch_noise();
  void measure_noise();
  /// For each shank.
  [[nodiscard]] std::vector<Fit> fits_of(const Survey& survey) const;
  /// Moves the suspect shanks to where their units fit these chunks, if that is much better than where they
  /// are.
  void find_jumps(std::span<const Chunk> chunks, const std::vector<bool>& is_suspect);
  /// Gives the scene the trackers' drift, and the units knots for it.
  void take_drift();
  /// Call it whenever the units have changed.
  void take_units();
  std::shared_ptr<const LiveModel> publish();

  Setup setup_;
  Calibration initial_, known_;
  Logger logger_;
  /// Those of the calibration, and after it the latest few.
  std::vector<Chunk> chunks_;
  ChunkPlayer player_;
  /// The `Chunk::levels` when the noise was last measured.
  std::vector<float> levels_;

  std::optional<Surveyor> surveyor_;
  std::optional<Roster> roster_;
  /// For each shank. It has no tracker if its drift is not followed.
  std::vector<std::optional<DriftTracker>> trackers_;
  std::vector<Fit> usual_fits_;
  /// The latest chunks in a row that the units fit much worse than usual.
  std::size_t poor_chunks_ = 0;

  std::optional<LaggedShapes> lagged_;
  std::optional<Placer> placer_;
  std::optional<TemplateMultiplier> multiplier_;
  Pool uploads_;
  SortedUnits sorted_;
  /// Null if the units have changed since it was made.
  std::shared_ptr<const Edition> edition_;
};

}  // namespace dsp::sorting
