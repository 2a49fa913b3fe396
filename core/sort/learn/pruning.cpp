#include "core/sort/learn/pruning.h"

#include <numeric>

#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

/// A unit's spikes must beat the next explanation by this much, plus this share of its energy.
constexpr float min_margin = 5, min_margin_share = 0.01F;
constexpr float max_trailing = 0.5F;

/// Whether all its spikes fall into a few seconds, as those do that a wrong drift has made unlike their unit.
bool is_brief(const Cluster& cluster, double sample_s) {
  constexpr int min_seconds = 5;
  int seconds = 0;
  double end_s = -HUGE_VAL;
  for (const Snippet& snippet : cluster.snippets) {
    if (snippet.time_s < end_s) continue;
    end_s = snippet.time_s + 1;
    ++seconds;
  }
  return cluster.unit.knots.size() > 1 && seconds < min_seconds &&
         sample_s >= 4 * min_seconds * cluster.snippets[0].weight;
}

/// Explains waveforms by the templates of two units.
class PairFit {
 public:
  PairFit(const Scene& scene, const LaggedShapes& lagged) : scene_(scene), lagged_(lagged) {}

  [[nodiscard]] Likeness likeness(const Scorer& waveform, const Scorer& other) const {
    return likeness_of(waveform, other, lagged_, scene_.basis.window.peak * 2 / 3);
  }

  /// What is left of `waveform` once `other` is fitted to `target`, in time and with a scale of `low` to
  /// `high`.
  [[nodiscard]] Scorer without(const Scorer& waveform, const Scorer& target, const Scorer& other, float low,
                               float high) const {
    const Likeness found = likeness(target, other);
    const TimeBasis::Square delay =
        std::clamp(found.cosine * std::sqrt(target.energy / other.energy), low, high) *
        scene_.basis.delay(found.lag);
    Waveform rest = waveform.plain;
    const SiteRange both = rest.range & other.plain.range;
    for (std::uint32_t site = both.first; site < both.end; ++site) rest[site] -= delay * other.plain[site];
    return {scene_.noise, std::move(rest)};
  }

  /// The energy that the two leave, each fitted in turn to what the other leaves.
  [[nodiscard]] float left_by(const Scorer& waveform, const Scorer& first, const Scorer& second) const {
    Scorer rest = without(waveform, waveform, first, 1, 1);
    for (int round = 0; round < 2; ++round) {
      rest = without(waveform, rest, second, low_scale, high_scale);
      rest = without(waveform, rest, first, low_scale, high_scale);
    }
    return without(rest, rest, second, low_scale, high_scale).energy;
  }

  static constexpr float low_scale = 0.6F, high_scale = 1.4F;

 private:
  const Scene& scene_;
  const LaggedShapes& lagged_;
};

/// Of the units near a cluster, the two whose templates add up to the most of its own, if that is most of it.
std::optional<std::pair<const Unit*, const Unit*>> likely_parts(const Scene& scene, const PairFit& fit,
                                                                std::span<const Unit* const> units,
                                                                std::size_t index, float error) {
  const Unit& unit = *units[index];
  const Scorer own(scene.noise, unit.at(unit.usual_drift_um));
  std::vector<std::pair<const Unit*, Scorer>> others;
  for (auto [other, end] = units_near(units, index); other < end; ++other) {
    if (units[other]->rate_hz > unit.rate_hz / 2 && other != index)
      others.emplace_back(units[other], Scorer(scene.noise, units[other]->at(unit.usual_drift_um)));
  }
  const auto left_after = [&](const Scorer& waveform, const Scorer& other) {
    return waveform.energy + other.energy -
           2 * fit.likeness(waveform, other).cosine * std::sqrt(waveform.energy * other.energy);
  };
  std::optional<std::pair<const Unit*, const Unit*>> best;
  float least = 0.2F * own.energy + error;
  for (const auto& [one, first] : others) {
    if (first.energy > own.energy || left_after(own, first) > 0.7F * own.energy) continue;
    const Scorer rest = fit.without(own, own, first, 1, 1);
    for (const auto& [other, second] : others) {
      const float left = left_after(rest, second);
      if (other != one && left < least && left - error < 0.6F * (rest.energy - error))
        std::tie(least, best) = std::pair(left, std::pair(one, other));
    }
  }
  return best;
}

/// Whether two other units that fire at once explain a cluster's spikes as well as its own template does.
bool is_collision(const Scene& scene, const PairFit& fit, std::span<const Unit* const> units,
                  std::size_t index, const Cluster& cluster) {
  const float error =
      cluster.errors[std::lround(cluster.unit.usual_drift_um / knot_step_um) - cluster.unit.first_knot];
  const auto parts = likely_parts(scene, fit, units, index, error);
  if (!parts) return false;
  constexpr std::size_t tried = 9;
  std::size_t votes = 0;
  for (std::size_t step = 0; step < tried; ++step) {
    const Snippet& snippet = cluster.snippets[(2 * step + 1) * cluster.snippets.size() / (2 * tried)];
    const auto placed = [&](const Unit& unit) { return Scorer(scene.noise, unit.at(snippet.drift_um)); };
    const Scorer own = placed(cluster.unit), spike(scene.noise, {own.plain.range, snippet.waveform});
    const float alone = fit.without(spike, spike, own, PairFit::low_scale, PairFit::high_scale).energy;
    // The template has been fitted to this very spike, and its noise.
    if (fit.left_by(spike, placed(*parts->first), placed(*parts->second)) <
        alone + min_margin + min_margin_share * own.energy + 2 * error)
      ++votes;
  }
  return 2 * votes > tried;
}

}  // namespace

void prune_collisions(const Scene& scene, std::vector<Cluster>& clusters, const Arena& arena) {
  const LaggedShapes lagged(scene.basis);
  const std::vector<const Unit*> units = units_of(clusters);
  std::vector<char> is_gone(clusters.size(), 0);
  arena.for_each(clusters.size(), [&](std::size_t index) {
    is_gone[index] =
        static_cast<char>(!clusters[index].is_fixed &&
                          is_collision(scene, PairFit(scene, lagged), units, index, clusters[index]));
  });
  std::erase_if(clusters, [&](const Cluster& cluster) { return is_gone[&cluster - clusters.data()] != 0; });
}

void prune_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena) {
  prune_collisions(scene, clusters, arena);
  std::erase_if(clusters, [&](const Cluster& cluster) {
    return cluster.record && (cluster.record->trailing > max_trailing || is_brief(cluster, sample_s));
  });
  const LaggedShapes lagged(scene.basis);
  const std::vector<const Unit*> units = units_of(clusters);
  std::vector<char> is_gone(clusters.size(), 0), is_needed(clusters.size(), 0);
  std::vector<std::size_t> order(clusters.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return units[index]->rate_hz; });
  for (const std::size_t index : order) {
    const std::optional<Record>& record = clusters[index].record;
    if (!record || is_needed[index]) continue;
    const Scorer own(scene.noise, units[index]->at(units[index]->usual_drift_um));
    if (record->margin > min_margin + min_margin_share * own.energy) continue;
    is_gone[index] = 1;
    // A similar unit's margin was small because of this one.
    for (auto [other, end] = units_near(units, index); other < end; ++other) {
      const Scorer theirs(scene.noise, units[other]->at(units[index]->usual_drift_um));
      if (likeness_of(own, theirs, lagged, scene.basis.window.peak / 3).cosine > 0.7F) is_needed[other] = 1;
    }
  }
  std::erase_if(clusters, [&](const Cluster& cluster) { return is_gone[&cluster - clusters.data()] != 0; });
}

}  // namespace dsp::sorting
