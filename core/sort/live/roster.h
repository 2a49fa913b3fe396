// Keeps a live sorter's units up to date.
//
// Each unit keeps some of its latest spikes at each drift. A round fits the units to those, merges, prunes
// and splits them as the sorter of recordings does, and seeds new ones from the peaks that are left. Each new
// cluster then inherits from the unit that gave it most of its spikes. A unit gets a number once it has stood
// out in two rounds, and no number is given twice.
#pragma once

#include "core/base/logger.h"
#include "core/sort/learn/survey.h"

namespace dsp::sorting {

class Roster {
 public:
  /// It changes `units`, which must outlive it, as must `scene`. New units get the numbers after theirs, up
  /// to before `max_units`.
  Roster(const Scene& scene, std::vector<Unit>& units, bool are_saved, std::size_t max_units, Logger logger);

  /// Takes copies of the snippets of a survey with these units, and gives them the scene's present drift.
  void add(const Survey& survey);
  /// The time that has been surveyed since the last round.
  [[nodiscard]] double fresh_s() const { return fresh_s_; }
  void run_round(const Arena& arena);

  /// For each unit, a value that stays with it from round to round.
  [[nodiscard]] std::vector<std::uint32_t> lineages() const;

 private:
  struct Track {
    std::uint32_t lineage = 0;
    bool is_saved = false;
    /// In order of time.
    std::vector<Snippet> snippets;
    /// The end of their first third.
    double older_until_s = 0;
    /// Its spikes, counted with the weights of `sample_s_`, and those since the last round.
    double spikes = 0, fresh_spikes = 0;
    /// Of its spikes since it was last judged: the margins, and the number that trail a larger unit.
    std::vector<float> margins;
    double trailing = 0;
    /// The `Record::trailing` since the last round.
    float fresh_trailing = 0;
    /// The rounds in a row in which it was judged clear, and those since it last had enough spikes to be
    /// judged.
    int clear_rounds = 0, idle_rounds = 0;
  };
  using Entry = std::pair<Unit, Track>;

  /// Fits a unit to its snippets, which it takes, if it has enough.
  std::optional<Cluster> refit(std::size_t index);
  /// Uses up the peaks of its clusters, and drops those that are too old.
  std::vector<Cluster> seed(const Arena& arena);
  /// Gives the clusters the tracks and the numbers of the units that they came from.
  std::vector<Entry> inherit(std::vector<Cluster> clusters, const std::vector<std::size_t>& given);
  void give_number(Unit& unit);

  const Scene& scene_;
  std::vector<Unit>& units_;
  std::vector<Track> tracks_;
  Logger logger_;
  std::size_t max_units_, saved_numbers_ = 0, next_number_ = 0;
  std::uint32_t last_lineage_ = 0;
  /// The time surveyed before the last round, of which the older counts less.
  double sample_s_ = 0, fresh_s_ = 0;
  /// For each shank. Each has as its weight the time that had been surveyed when it came.
  std::vector<std::vector<Snippet>> peaks_;
  double surveyed_s_ = 0;
  bool has_run_out_ = false;
};

}  // namespace dsp::sorting
