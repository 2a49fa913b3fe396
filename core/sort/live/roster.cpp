#include "core/sort/live/roster.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/base/interruption.h"
#include "core/base/quantiles.h"
#include "core/sort/learn/merging.h"
#include "core/sort/learn/pruning.h"
#include "core/sort/learn/splitting.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

constexpr std::size_t max_kept_snippets = 400;
/// A saved template is replaced only by the mean of this many spikes.
constexpr std::size_t min_spikes_for_saved = 50;
/// The spikes on which a unit is judged: one without a number, and one that would lose it.
constexpr std::size_t min_judged_spikes = 12, min_judged_spikes_if_shown = 30;
constexpr int rounds_to_be_shown = 2, max_idle_rounds = 6;
constexpr double rate_memory_s = 120, peak_memory_s = 45, best_memory_s = 1800;
/// A template that changes by more than this share of its energy in one round has become another cell's.
constexpr float max_change = 0.2F;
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

/// The energy of the difference between a unit's template and a later one, without noise, as a share of the
/// larger.
float change_of(const Scene& scene, const LaggedShapes& lagged, const Unit& before, const Cluster& after) {
  const float drift_um = after.unit.usual_drift_um;
  const Scorer old(scene.noise, before.at(drift_um)), fresh(scene.noise, after.unit.at(drift_um));
  const float product = likeness_of(old, fresh, lagged, scene.basis.window.peak / 2).cosine *
                        std::sqrt(old.energy * fresh.energy),
              noise = 10 + 2 * after.errors[std::lround(drift_um / knot_step_um) - after.unit.first_knot];
  return (old.energy + fresh.energy - 2 * product - noise) / std::max({old.energy, fresh.energy, 1.0F});
}

/// Whether a cluster, which has `shared` of the `given` snippets of a unit, is that unit and little else.
bool is_mostly_same(std::size_t shared, std::size_t given, const Cluster& cluster) {
  return 10 * shared >= 7 * std::max(given, cluster.snippets.size());
}

}  // namespace

Roster::Roster(Calibration& known, std::size_t max_units, Logger logger)
    : scene_(*known.scene),
      units_(known.units),
      logger_(std::move(logger)),
      max_units_(max_units),
      next_number_(known.used_numbers),
      peaks_(scene_.sites.shanks.size()),
      has_run_out_(known.is_saved() && next_number_ == max_units) {
  for (Unit& unit : units_) {
    tracks_.push_back({.lineage = ++last_lineage_,
                       .is_saved = known.is_saved(),
                       .best_energy = Scorer(scene_.noise, unit.at(unit.usual_drift_um)).energy});
    if (!known.is_saved() && std::exchange(unit.id, Unit::hidden) != Unit::hidden) give_number(unit);
  }
}

void Roster::give_number(Unit& unit) {
  if (next_number_ < max_units_) {
    unit.id = static_cast<std::int32_t>(next_number_++);
  } else if (!std::exchange(has_run_out_, true)) {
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

std::vector<float> Roster::usual_excesses() const {
  std::vector<float> all;
  for (const Track& track : tracks_) all.push_back(track.usual_excess);
  return all;
}

void Roster::add_misfits(std::size_t index, std::span<const Snippet> spikes) {
  constexpr std::size_t min_known = 30, max_kept = 200;
  if (spikes.empty()) return;
  Track& track = tracks_[index];
  const Scorer known(scene_.noise, units_[index].at(spikes[0].drift_um));
  for (const Snippet& spike : spikes) {
    Waveform residual(spike.waveform.range, spike.waveform);
    residual.add(known.plain, -spike.scale);
    const Misfit misfit(scene_.noise, residual);
    // Artefacts must not become usual by coming often. So only the first spikes count whatever they leave.
    if (sample_s_ == 0 || track.excesses.size() < min_known ||
        !misfit.is_foreign(spike.scale * spike.scale * known.energy, track.usual_excess))
      track.excesses.push_back(misfit.excess());
  }
  if (track.excesses.size() > max_kept)
    track.excesses.erase(track.excesses.begin(), track.excesses.end() - max_kept);
  track.usual_excess = static_cast<float>(quantile_of(std::vector(track.excesses), 0.85));
}

void Roster::add(const Survey& survey) {
  fresh_s_ += survey.seconds;
  surveyed_s_ += survey.seconds;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    Track& track = tracks_[index];
    const float drift_um = scene_.drift_um(units_[index].shank, 0, units_[index].y_um);
    track.fresh_spikes += static_cast<double>(survey.spikes[index].size());
    track.fresh_trailing = survey.records[index].trailing;
    add_misfits(index, survey.spikes[index]);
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

void Roster::forget(const std::vector<bool>& is_spoiled, double since_s) {
  const auto is_unwanted = [&](const Snippet& snippet) {
    const SiteRange range = snippet.waveform.range;
    return snippet.time_s >= since_s &&
           std::count(is_spoiled.begin() + range.first, is_spoiled.begin() + range.end, true) > 0;
  };
  for (Track& track : tracks_) {
    // Their margins are the last ones, unless a round has used them.
    track.margins.resize(track.margins.size() -
                         std::min(std::erase_if(track.snippets, is_unwanted), track.margins.size()));
  }
  for (std::vector<Snippet>& peaks : peaks_) std::erase_if(peaks, is_unwanted);
}

bool Roster::is_subdued(std::size_t index, double fresh_s) {
  Track& track = tracks_[index];
  const Unit& unit = units_[index];
  const double energy = Scorer(scene_.noise, unit.at(scene_.drift_um(unit.shank, 0, unit.y_um))).energy,
               fading = std::exp(-fresh_s / best_memory_s);
  track.best_energy = std::max(fading * track.best_energy, energy);
  track.best_rate_hz = std::max<double>(fading * track.best_rate_hz, unit.rate_hz);
  return energy < 0.5 * track.best_energy || track.fresh_spikes < 0.2 * track.best_rate_hz * fresh_s;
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
  cluster.is_fixed = track.is_fixed;
  if (track.margins.size() < (!is_shown(index) ? min_judged_spikes : min_judged_spikes_if_shown))
    return cluster;
  const Record record{
      upper_median(track.margins),
      static_cast<float>(std::exchange(track.trailing, 0) / static_cast<double>(track.margins.size()))};
  track.margins.clear();
  track.idle_rounds = 0;
  track.clear_rounds = record.is_clear() ? track.clear_rounds + 1 : 0;
  if (!track.is_fixed) cluster.record = record;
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

// A unit's newer snippets may be of a cell that has only just appeared. Even the first snippets of a saved
// unit may be, so it goes by its template.
std::map<std::uint32_t, Roster::Heir> Roster::heirs_among(const std::vector<Cluster>& clusters) const {
  const LaggedShapes lagged(scene_.basis);
  std::map<std::uint32_t, std::size_t> indices;
  for (std::size_t index = 0; index < tracks_.size(); ++index) indices[tracks_[index].lineage] = index;
  std::map<std::uint32_t, Heir> heirs;
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    std::map<std::size_t, Heir> shares;
    for (const Snippet& snippet : clusters[cluster].snippets) {
      const auto known = indices.find(snippet.lineage);
      if (known == indices.end()) continue;
      Heir& share = shares.try_emplace(known->second, Heir{0, 0, cluster}).first->second;
      ++share.snippets;
      if (snippet.time_s <= tracks_[known->second].older_until_s) ++share.claim;
    }
    for (auto [index, share] : shares) {
      if (tracks_[index].is_saved) share.claim = -change_of(scene_, lagged, units_[index], clusters[cluster]);
      Heir& heir = heirs[tracks_[index].lineage];
      heir = std::max(heir, share);
    }
  }
  return heirs;
}

std::int32_t Roster::host_of(const Cluster& cluster, const LaggedShapes& lagged) const {
  constexpr float reach_um = 30;
  std::pair<float, std::int32_t> best{max_change, Unit::hidden};
  for (std::size_t index = 0; index < units_.size(); ++index) {
    const Unit& unit = units_[index];
    if (is_shown(index) && unit.shank == cluster.unit.shank &&
        std::abs(unit.y_um - cluster.unit.y_um) < reach_um)
      best = std::min(best, {change_of(scene_, lagged, unit, cluster), unit.id});
  }
  return best.second;
}

std::vector<Roster::Entry> Roster::inherit(std::vector<Cluster> clusters, std::vector<std::size_t>& given) {
  const LaggedShapes lagged(scene_.basis);
  const std::map<std::uint32_t, Heir> heirs = heirs_among(clusters);
  std::vector<std::vector<std::size_t>> parents(clusters.size());
  for (std::size_t index = 0; index < tracks_.size(); ++index) {
    if (given[index] == 0) continue;
    const Track& track = tracks_[index];
    const auto heir = heirs.find(track.lineage);
    if (heir == heirs.end()) {
      if (is_shown(index))
        logger_.inform(fmt::format("unit {} has ended, since other units or noise explain its spikes as well",
                                   units_[index].id));
      continue;
    }
    // A part of a split, or a merged whole, may well differ from what it came from.
    const Cluster& cluster = clusters[heir->second.cluster];
    const bool must_stay_alike =
        track.is_saved || (is_shown(index) && is_mostly_same(heir->second.snippets, given[index], cluster));
    if (must_stay_alike && change_of(scene_, lagged, units_[index], cluster) > max_change) {
      given[index] = 0;
    } else {
      parents[heir->second.cluster].push_back(index);
    }
  }
  std::vector<Entry> entries;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    Cluster& cluster = clusters[index];
    auto& [unit, track] = entries.emplace_back(cluster.unit, Track{++last_lineage_});
    unit.id = Unit::hidden;
    if (!parents[index].empty()) {
      const std::size_t parent = std::ranges::max(parents[index], {}, [&](std::size_t one) {
        return std::tuple(tracks_[one].is_saved, is_shown(one), tracks_[one].spikes);
      });
      track = tracks_[parent];
      if (is_shown(parent)) unit.id = units_[parent].id;
      // What was found of the parent holds only for a cluster that is mostly the same.
      if (!is_mostly_same(heirs.at(track.lineage).snippets, given[parent], cluster))
        track = {track.lineage, track.is_saved};
      for (const std::size_t other : parents[index]) {
        if (is_shown(other) && units_[other].id != unit.id)
          logger_.inform(fmt::format("unit {} has ended, since it is the same cell as unit {}",
                                     units_[other].id, unit.id));
      }
    }
    track.is_guest = unit.id == Unit::hidden && !track.is_saved;
    if (track.is_guest) unit.id = host_of(cluster, lagged);
    track.snippets = std::move(cluster.snippets);
    track.spikes = unit.rate_hz * sample_s_;
  }
  return entries;
}

void Roster::run_round(const Arena& arena) {
  const double fading = std::exp(-fresh_s_ / rate_memory_s);
  sample_s_ = fading * sample_s_ + fresh_s_;
  std::vector<std::optional<Cluster>> fitted(units_.size());
  arena.for_each(units_.size(), [&](std::size_t index) {
    Track& track = tracks_[index];
    track.is_fixed = track.is_saved || (is_subdued(index, fresh_s_) && is_shown(index));
    track.trailing += track.fresh_trailing * track.fresh_spikes;
    track.spikes = std::max(fading * track.spikes + std::exchange(track.fresh_spikes, 0), 1.0);
    fitted[index] = refit(index);
  });
  fresh_s_ = 0;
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
  const std::map<std::uint32_t, Heir> heirs = heirs_among(clusters);
  for (const Track& track : tracks_) {
    if (track.is_fixed && heirs.contains(track.lineage))
      clusters[heirs.at(track.lineage).cluster].is_fixed = true;
  }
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
    if ((unit.id == Unit::hidden || track.is_guest) && !track.is_saved) {
      if (track.idle_rounds > max_idle_rounds) continue;
      if (track.clear_rounds >= rounds_to_be_shown) {
        unit.id = Unit::hidden;
        track.is_guest = false;
        give_number(unit);
        if (unit.id != Unit::hidden)
          logger_.inform(
              fmt::format("unit {} is new, at ({:.0f}, {:.0f}) µm", unit.id, unit.x_um, unit.y_um));
      }
    }
    units_.push_back(std::move(unit));
    tracks_.push_back(std::move(track));
  }
}

}  // namespace dsp::sorting
