#include "core/sort/live/roster.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "core/base/interruption.h"
#include "core/base/quantiles.h"
#include "core/sort/learn/merging.h"
#include "core/sort/learn/pruning.h"
#include "core/sort/learn/splitting.h"

namespace dsp::sorting {
namespace {

constexpr std::size_t max_kept_snippets = 400;
/// A saved template is replaced only by the mean of this many spikes.
constexpr std::size_t min_spikes_for_saved = 50;
/// The spikes on which a unit is judged: one without a number, and one that would lose it.
constexpr std::size_t min_judged_spikes = 12, min_judged_spikes_if_shown = 30;
constexpr int rounds_to_be_shown = 2, max_idle_rounds = 6;
constexpr double rate_memory_s = 120, peak_memory_s = 45;
/// An artefact must not fill the memory.
constexpr double max_peaks_per_site_hz = 40;

Snippet owned_copy(Snippet snippet) {
  snippet.owner = std::make_shared<const Waveform>(snippet.waveform.range, snippet.waveform);
  snippet.waveform = *snippet.owner;
  return snippet;
}

/// Keeps the latest of each knot, as many as there is room for.
void thin_out(std::vector<Snippet>& snippets) {
  if (snippets.size() <= max_kept_snippets) return;
  const auto knot_of = [](const Snippet& snippet) { return std::lround(snippet.drift_um / knot_step_um); };
  std::map<long, std::size_t> room;
  for (const Snippet& snippet : snippets) ++room[knot_of(snippet)];
  std::map<long, std::size_t> surplus = room;
  for (std::size_t count = snippets.size(); count > max_kept_snippets; --count)
    --std::ranges::max_element(room, {}, [](const auto& knot) { return knot.second; })->second;
  std::erase_if(snippets,
                [&](const Snippet& snippet) { return surplus[knot_of(snippet)]-- > room[knot_of(snippet)]; });
}

}  // namespace

Roster::Roster(const Scene& scene, std::vector<Unit>& units, bool are_saved, std::size_t max_units,
               Logger logger)
    : scene_(scene),
      units_(units),
      logger_(std::move(logger)),
      max_units_(max_units),
      peaks_(scene.sites.shanks.size()) {
  for (Unit& unit : units) {
    tracks_.push_back({++last_lineage_, are_saved});
    if (are_saved) {
      saved_numbers_ = next_number_ = std::max<std::size_t>(next_number_, unit.id + 1);
    } else if (std::exchange(unit.id, Unit::hidden) != Unit::hidden) {
      give_number(unit);
    }
  }
}

void Roster::give_number(Unit& unit) {
  if (next_number_ < max_units_) {
    unit.id = static_cast<std::int32_t>(next_number_++);
  } else if (!std::exchange(has_run_out_, true) && max_units_ > saved_numbers_) {
    logger_.warn(fmt::format(
        "all {} numbers are taken, so further units are not reported; raise max-units to get them",
        max_units_));
  }
}

std::vector<std::uint32_t> Roster::lineages() const {
  std::vector<std::uint32_t> all;
  for (const Track& track : tracks_) all.push_back(track.lineage);
  return all;
}

void Roster::add(const Survey& survey) {
  fresh_s_ += survey.seconds;
  surveyed_s_ += survey.seconds;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    Track& track = tracks_[index];
    const float drift_um = scene_.drift_um(units_[index].shank, 0, units_[index].y_um);
    track.fresh_spikes += static_cast<double>(survey.spikes[index].size());
    track.fresh_trailing = survey.records[index].trailing;
    for (const Snippet& spike : survey.spikes[index]) {
      track.snippets.emplace_back(owned_copy(spike)).drift_um = drift_um;
      track.margins.push_back(spike.margin);
    }
  }
  for (std::uint32_t shank = 0; shank < peaks_.size(); ++shank) {
    const std::vector<Snippet>& found = survey.peaks[shank];
    const auto step = 1 + static_cast<std::size_t>(
                              static_cast<double>(found.size()) /
                              (max_peaks_per_site_hz * std::max(scene_.sites.shanks[shank].size(), 16U)));
    for (std::size_t index = 0; index < found.size(); index += step) {
      Snippet& peak = peaks_[shank].emplace_back(owned_copy(found[index]));
      peak.drift_um = scene_.drift_um(shank, 0, peak.peak_um);
      peak.weight = static_cast<float>(surveyed_s_);
    }
  }
}

std::optional<Cluster> Roster::refit(std::size_t index) {
  Track& track = tracks_[index];
  ++track.idle_rounds;
  if (track.snippets.size() < (track.is_saved ? min_spikes_for_saved : min_cluster_spikes)) return {};
  thin_out(track.snippets);
  track.older_until_s = track.snippets[track.snippets.size() / 3].time_s;
  for (Snippet& snippet : track.snippets) {
    snippet.weight = static_cast<float>(track.spikes / static_cast<double>(track.snippets.size()));
    snippet.lineage = track.lineage;
  }
  Cluster cluster(scene_, units_[index].shank, std::exchange(track.snippets, {}), sample_s_);
  centre_in_time(scene_, cluster, sample_s_);
  cluster.is_fixed = track.is_saved;
  if (track.margins.size() <
      (units_[index].id == Unit::hidden ? min_judged_spikes : min_judged_spikes_if_shown))
    return cluster;
  const Record record{
      upper_median(track.margins),
      static_cast<float>(std::exchange(track.trailing, 0) / static_cast<double>(track.margins.size()))};
  track.margins.clear();
  track.idle_rounds = 0;
  track.clear_rounds = record.is_clear() ? track.clear_rounds + 1 : 0;
  if (!track.is_saved) cluster.record = record;
  return cluster;
}

std::vector<Cluster> Roster::seed(const Arena& arena) {
  for (std::vector<Snippet>& peaks : peaks_)
    std::erase_if(peaks, [&](const Snippet& peak) { return peak.weight < surveyed_s_ - peak_memory_s; });
  std::vector<std::vector<Snippet>> weighed = peaks_;
  for (std::vector<Snippet>& peaks : weighed) {
    for (Snippet& peak : peaks)
      peak.weight = static_cast<float>(sample_s_ / std::min(surveyed_s_, peak_memory_s));
  }
  std::vector<Cluster> seeds = seed_clusters(scene_, weighed, sample_s_, arena);
  std::set<const Waveform*> used;
  for (const Cluster& cluster : seeds) {
    for (const Snippet& snippet : cluster.snippets) used.insert(snippet.owner.get());
  }
  for (std::vector<Snippet>& peaks : peaks_)
    std::erase_if(peaks, [&](const Snippet& peak) { return used.contains(peak.owner.get()); });
  return seeds;
}

std::vector<Roster::Entry> Roster::inherit(std::vector<Cluster> clusters,
                                           const std::vector<std::size_t>& given) {
  // For each lineage, the cluster with most of its older snippets. The newer ones may be of a cell that has
  // only just appeared.
  struct Heir {
    std::size_t older = 0, all = 0, cluster = 0;
    auto operator<=>(const Heir&) const = default;
  };
  std::map<std::uint32_t, double> older_until_s;
  for (const Track& track : tracks_) older_until_s[track.lineage] = track.older_until_s;
  std::map<std::uint32_t, Heir> heirs;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    std::map<std::uint32_t, Heir> shares;
    for (const Snippet& snippet : clusters[index].snippets) {
      Heir& share = shares[snippet.lineage];
      share = {share.older + (snippet.time_s <= older_until_s[snippet.lineage] ? 1 : 0), share.all + 1,
               index};
    }
    for (const auto& [lineage, share] : shares) heirs[lineage] = std::max(heirs[lineage], share);
  }
  std::vector<std::vector<std::size_t>> parents(clusters.size());
  for (std::size_t index = 0; index < tracks_.size(); ++index) {
    if (const auto heir = heirs.find(tracks_[index].lineage); heir != heirs.end()) {
      parents[heir->second.cluster].push_back(index);
    } else if (given[index] > 0 && units_[index].id != Unit::hidden) {
      logger_.inform(fmt::format("unit {} has ended, since other units or noise explain its spikes as well",
                                 units_[index].id));
    }
  }
  std::vector<Entry> entries;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    Cluster& cluster = clusters[index];
    auto& [unit, track] = entries.emplace_back(std::move(cluster.unit), Track{++last_lineage_});
    unit.id = Unit::hidden;
    if (!parents[index].empty()) {
      const std::size_t parent = std::ranges::max(parents[index], {}, [&](std::size_t one) {
        return std::tuple(tracks_[one].is_saved, units_[one].id != Unit::hidden, tracks_[one].spikes);
      });
      track = tracks_[parent];
      unit.id = units_[parent].id;
      // What was found of the parent holds only for a cluster that is mostly the same.
      if (10 * heirs[track.lineage].all < 7 * std::max(given[parent], cluster.snippets.size()))
        track = {track.lineage, track.is_saved};
      for (const std::size_t other : parents[index]) {
        if (units_[other].id != Unit::hidden && units_[other].id != unit.id)
          logger_.inform(fmt::format("unit {} has ended, since it is the same cell as unit {}",
                                     units_[other].id, unit.id));
      }
    }
    track.snippets = std::move(cluster.snippets);
    track.spikes = unit.rate_hz * sample_s_;
  }
  return entries;
}

void Roster::run_round(const Arena& arena) {
  const double fading = std::exp(-fresh_s_ / rate_memory_s);
  sample_s_ = fading * sample_s_ + std::exchange(fresh_s_, 0);
  std::vector<std::optional<Cluster>> fitted(units_.size());
  arena.for_each(units_.size(), [&](std::size_t index) {
    Track& track = tracks_[index];
    track.trailing += track.fresh_trailing * track.fresh_spikes;
    track.spikes = std::max(fading * track.spikes + std::exchange(track.fresh_spikes, 0), 1.0);
    fitted[index] = refit(index);
  });
  std::vector<Cluster> clusters;
  std::vector<std::size_t> given;
  for (std::optional<Cluster>& cluster : fitted) {
    given.push_back(cluster ? cluster->snippets.size() : 0);
    if (cluster) clusters.push_back(std::move(*cluster));
  }
  merge_clusters(scene_, clusters, sample_s_, arena, Sampling::latest);
  prune_clusters(scene_, clusters, sample_s_, arena);
  check_interruption();
  split_clusters(scene_, clusters, sample_s_, arena);
  check_interruption();
  std::ranges::move(seed(arena), std::back_inserter(clusters));
  merge_clusters(scene_, clusters, sample_s_, arena, Sampling::latest);
  prune_collisions(scene_, clusters, arena);

  std::vector<Entry> entries = inherit(std::move(clusters), given);
  for (std::size_t index = 0; index < units_.size(); ++index) {
    if (given[index] == 0) entries.emplace_back(std::move(units_[index]), std::move(tracks_[index]));
  }
  std::ranges::stable_sort(entries, lies_before, &Entry::first);
  units_.clear();
  tracks_.clear();
  for (auto& [unit, track] : entries) {
    if (unit.id == Unit::hidden && !track.is_saved) {
      if (track.idle_rounds > max_idle_rounds) continue;
      if (track.clear_rounds >= rounds_to_be_shown) give_number(unit);
      if (unit.id != Unit::hidden)
        logger_.inform(fmt::format("unit {} is new, at ({:.0f}, {:.0f}) µm", unit.id, unit.x_um, unit.y_um));
    }
    units_.push_back(std::move(unit));
    tracks_.push_back(std::move(track));
  }
}

}  // namespace dsp::sorting
