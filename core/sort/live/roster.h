// Keeps a live sorter's units up to date.
//
// Each unit keeps some of its latest spikes at each drift. A round fits the units to those, merges, prunes
// and splits them as the sorter of recordings does, and seeds new ones from the peaks that are left. Each new
// cluster then inherits from the unit whose older spikes it has. A unit gets a number once it has stood
// out in two rounds, and no number is given twice.
#pragma once

#include <map>

#include "core/sort/learn/calibration.h"
#include "core/sort/learn/survey.h"

namespace dsp::sorting {

class Roster {
 public:
  /// It changes the units of `known`, which must outlive it. New units get numbers below `max_units`.
  Roster(Calibration& known, std::size_t max_units, Logger logger);

  /// Takes copies of the snippets of a survey with these units, and gives them the scene's present drift.
  void add(const Survey& survey);
  /// Drops the snippets from `since_s` on that have any of these sites.
  void forget(const std::vector<bool>& is_spoiled, double since_s);
  /// The time that has been surveyed since the last round.
  [[nodiscard]] double fresh_s() const { return fresh_s_; }
  void run_round(const Arena& arena);

  /// For each unit, a value that stays with it from round to round.
  [[nodiscard]] std::vector<std::uint32_t> lineages() const;
  /// For each unit, the `Misfit::excess` that most of its spikes stay below.
  [[nodiscard]] std::vector<float> usual_excesses() const;

 private:
  struct Track {
    std::uint32_t lineage = 0;
    bool is_saved = false;
    /// Whether it has no number of its own yet. Meanwhile it has that of a like unit, if there is one.
    bool is_guest = false;
    /// See `Cluster::is_fixed`.
    bool is_fixed = false;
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
    /// The most that its template's energy and its rate have been. Both fade slowly.
    double best_energy = 0, best_rate_hz = 0;
    /// The rounds in a row in which it was judged clear, and those since it last had enough spikes to be
    /// judged.
    int clear_rounds = 0, idle_rounds = 0;
    /// The `Misfit::excess` of its latest spikes, and what most of them stay below.
    std::vector<float> excesses;
    float usual_excess = 0;
  };
  struct Heir {
    /// The larger, the better its claim.
    float claim = -HUGE_VALF;
    /// How many of the lineage's snippets it has, and its index.
    std::size_t snippets = 0, cluster = 0;
    auto operator<=>(const Heir&) const = default;
  };
  using Entry = std::pair<Unit, Track>;

  /// Learns how closely a unit's spikes follow its template.
  void add_misfits(std::size_t index, std::span<const Snippet> spikes);
  /// Whether a unit stands out, or fires, far less than it used to. That may pass, so it is no time to judge
  /// it.
  bool is_subdued(std::size_t index, double fresh_s);
  /// Fits a unit to its snippets, which it takes, if it has enough.
  std::optional<Cluster> refit(std::size_t index);
  /// Uses up the peaks of its clusters, and drops those that are too old.
  std::vector<Cluster> seed(const Arena& arena);
  /// For each lineage, the cluster that goes on as that unit.
  [[nodiscard]] std::map<std::uint32_t, Heir> heirs_among(const std::vector<Cluster>& clusters) const;
  /// Gives the clusters the tracks and the numbers of the units that they came from. `given` has the number
  /// of snippets that each unit gave them. It becomes 0 for a unit that is to stay as it was.
  std::vector<Entry> inherit(std::vector<Cluster> clusters, std::vector<std::size_t>& given);
  void give_number(Unit& unit);
  /// Whether a unit has a number of its own.
  [[nodiscard]] bool is_shown(std::size_t index) const {
    return units_[index].id != Unit::hidden && !tracks_[index].is_guest;
  }
  /// The number of the shown unit that is most like a new cluster, if any is. That unit must not lose spikes
  /// to what may be only a part of it.
  [[nodiscard]] std::int32_t host_of(const Cluster& cluster, const LaggedShapes& lagged) const;

  const Scene& scene_;
  std::vector<Unit>& units_;
  std::vector<Track> tracks_;
  Logger logger_;
  std::size_t max_units_, next_number_;
  std::uint32_t last_lineage_ = 0;
  /// The time surveyed before the last round, of which the older counts less.
  double sample_s_ = 0, fresh_s_ = 0;
  /// For each shank. Each has as its weight the time that had been surveyed when it came.
  std::vector<std::vector<Snippet>> peaks_;
  double surveyed_s_ = 0;
  /// Whether there is no need to say that the numbers have run out.
  bool has_run_out_;
};

}  // namespace dsp::sorting
