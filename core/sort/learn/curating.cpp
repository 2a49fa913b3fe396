#include "core/sort/learn/curating.h"

#include <set>

#include "core/io/formats/templates/curation.h"
#include "core/signal/sorted_units.h"
#include "core/sort/learn/splitting.h"
#include "core/sort/model/outline.h"

namespace dsp::sorting {
namespace {

/// How a part's mean waveform differs from the template: by a factor, and by what that leaves.
struct Departure {
  float scale = 1;
  Waveform rest;
  /// The energy of the whole difference, as a share of the template's.
  float share = 0;
};

Departure departure_of(const Outline& outline, const std::vector<double>& features) {
  const std::size_t slots = features.size() / spike_components;
  Waveform mean(outline.feature_range), known(outline.feature_range);
  for (std::size_t slot = 0; slot < std::min(slots, outline.feature_sites.size()); ++slot) {
    const std::uint32_t site = outline.feature_sites[slot];
    for (Eigen::Index shape = 0; shape < static_cast<Eigen::Index>(spike_components); ++shape) {
      mean[site][shape] = static_cast<float>(features[shape * slots + slot]);
      if (outline.waveform.range.holds(site)) known[site][shape] = outline.waveform[site][shape];
    }
  }
  const float energy = scored_dot(known, known), scale = scored_dot(mean, known) / energy;
  if (!(scale > 0 && scale < 100)) return {};
  mean.add(known, -scale);
  return {scale, mean, (scale - 1) * (scale - 1) + scored_dot(mean, mean) / energy};
}

}  // namespace

std::vector<Unit> apply_curation(const SorterFolder& folder, const Scene& scene, std::vector<Unit> units,
                                 const Arena& arena) {
  // The units that a live sorter has ended have spikes, but no template.
  const std::size_t numbers = std::max<std::size_t>(std::ranges::max(units, {}, &Unit::id).id + 1,
                                                    numbers_in(folder, "spike_templates.npy"));
  std::vector<std::vector<CuratedPart>> all = curated_parts(folder, numbers, true);
  // Phy may have given the number of a unit without spikes to a new cluster.
  std::set<std::int32_t> taken;
  for (const std::vector<CuratedPart>& parts : all) {
    for (const CuratedPart& part : parts) {
      if (part.spikes > 0) taken.insert(part.cluster);
    }
  }
  std::optional<Kriging> kriging;
  const std::vector<std::size_t> leaders = leaders_of(units);
  std::vector<Unit> curated;
  for (std::size_t index = 0; index < units.size(); ++index) {
    const Unit &unit = units[index], &leader = units[leaders[index]];
    if (unit.id == Unit::hidden) {
      curated.push_back(unit);
      continue;
    }
    std::size_t spikes = 0;
    std::vector<std::pair<const CuratedPart*, Departure>> kept;
    for (const CuratedPart& part : all[unit.id]) {
      spikes += part.spikes;
      Departure departure =
          part.features.empty() ? Departure{} : departure_of(Outline(scene, leader), part.features);
      // Outliers that were cut off as noise lie all around the unit. Their mean would take its spikes.
      if (kept.empty() || (part.spikes >= min_cluster_spikes && (!part.is_noise || departure.share > 0.1F)))
        kept.emplace_back(&part, std::move(departure));
    }
    for (const auto& [part, departure] : kept) {
      Unit& made = curated.emplace_back(unit);
      made.id = part->is_noise || (part->spikes == 0 && taken.contains(part->cluster)) ? Unit::hidden
                                                                                       : part->cluster;
      if (kept.size() == 1) continue;
      if (!kriging) {
        const std::size_t most_knots =
            std::ranges::max(units, {}, [](const Unit& one) { return one.knots.size(); }).knots.size();
        kriging.emplace(scene.sites, knot_step_um * static_cast<float>(most_knots - 1), arena);
      }
      made.rate_hz *= static_cast<float>(part->spikes) / static_cast<float>(spikes);
      for (std::size_t knot = 0; knot < made.knots.size(); ++knot) {
        Waveform& waveform = made.knots[knot];
        for (Shape& shape : waveform.shapes) shape *= departure.scale;
        waveform.add(
            kriging->moved(departure.rest, made.drift_of_knot(knot) - leader.usual_drift_um, waveform.range),
            1);
      }
    }
  }
  return curated;
}

}  // namespace dsp::sorting
