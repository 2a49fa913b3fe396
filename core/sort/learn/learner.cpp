#include "core/sort/learn/learner.h"

#include <fmt/format.h>

#include <array>

#include "core/sort/learn/merging.h"
#include "core/sort/learn/pruning.h"
#include "core/sort/learn/splitting.h"
#include "core/sort/learn/survey.h"

namespace dsp::sorting {
namespace {

struct Round {
  /// Its sample, as a share of the full one.
  double share;
  bool splits, seeds;
};

/// The first round has no units yet. The second's are cut short in depth, so their residual is of no use. The
/// last adds none, since no round would check them.
constexpr std::array<Round, 5> learning_rounds{
    {{0.6, false, true}, {0.4, true, false}, {0.7, true, true}, {0.5, true, false}, {0.8, false, false}}};

/// In seconds. Few sites are cheap, so they get more.
double full_sample_s(double recorded_s, std::size_t sites) {
  return std::min(600.0, std::max({150.0, 0.1 * recorded_s, 4800.0 / static_cast<double>(sites)}));
}

std::vector<Cluster> refitted(const Scene& scene, const std::vector<Unit>& units, Survey& survey,
                              const Arena& arena) {
  std::vector<std::optional<Cluster>> fitted(units.size());
  arena.for_each(units.size(), [&](std::size_t index) {
    if (survey.spikes[index].size() < min_cluster_spikes) return;
    fitted[index].emplace(scene, units[index].shank, std::move(survey.spikes[index]), survey.seconds).record =
        survey.records[index];
    centre_in_time(scene, *fitted[index], survey.seconds);
  });
  std::vector<Cluster> clusters;
  for (std::optional<Cluster>& cluster : fitted) {
    if (cluster) clusters.push_back(std::move(*cluster));
  }
  return clusters;
}

}  // namespace

std::vector<Unit> learn_units(Stream& stream, const Scene& scene, const Sampler& sampler,
                              const Logger& logger) {
  const Arena arena = stream.device().arena();
  Surveyor surveyor(stream, scene, sampler);
  std::vector<Unit> units;
  for (const Round& round : learning_rounds) {
    surveyor.set_units(pointers_to(units));
    const double sample_s = round.share * full_sample_s(sampler.recorded_s, scene.sites.count());
    Survey survey = surveyor.survey(static_cast<std::size_t>(sample_s), round.seeds);
    std::vector<Cluster> clusters = refitted(scene, units, survey, arena);
    merge_clusters(scene, clusters, survey.seconds, arena);
    prune_clusters(scene, clusters, survey.seconds, arena);
    if (round.splits) split_clusters(scene, clusters, survey.seconds, arena);
    if (round.seeds)
      std::ranges::move(seed_clusters(scene, survey.peaks, survey.seconds, arena),
                        std::back_inserter(clusters));
    if (round.splits || round.seeds) {
      merge_clusters(scene, clusters, survey.seconds, arena);
      prune_collisions(scene, clusters, arena);
    }

    units.clear();
    for (std::int32_t count = 0; Cluster & cluster : clusters) {
      const bool is_clear = !cluster.record || cluster.record->is_clear();
      units.emplace_back(std::move(cluster.unit)).id = is_clear ? count++ : Unit::hidden;
    }
    logger.inform(fmt::format("learning the units, round {} of {}: {} so far",
                              &round - learning_rounds.data() + 1, learning_rounds.size(), units.size()));
    if (units.empty()) break;
  }
  return units;
}

}  // namespace dsp::sorting
