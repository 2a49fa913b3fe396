#include "core/sort/learn/splitting.h"

#include <cmath>
#include <map>
#include <numeric>

#include "core/base/quantiles.h"
#include "core/sort/learn/modes.h"

namespace dsp::sorting {
namespace {

/// Peaks are clustered in strips of depth that overlap by half, so that each cell is whole in one of them.
constexpr float strip_step_um = 30;
constexpr float feature_radius_um = 65;
constexpr std::uint32_t max_feature_sites = 64;

/// The centre of mass of its strongest sites, without the drift.
float tissue_depth(const Scene& scene, const Snippet& snippet) {
  const SiteRange range = snippet.waveform.range;
  const auto energy_at = [&](std::uint32_t site) { return snippet.waveform[site].head<2>().squaredNorm(); };
  // Only near the middle, where the peak was found, since another spike may lie at the edge.
  const std::uint32_t shank = scene.sites.shank_of[range.first];
  const SiteRange near = range & scene.sites.around(shank, snippet.peak_um, 45);
  float top = 0, mass = 1e-30F, sum = 0;
  for (std::uint32_t site = near.first; site < near.end; ++site) top = std::max(top, energy_at(site));
  for (std::uint32_t site = near.first; site < near.end; ++site) {
    const float weight = std::max(energy_at(site) - 0.25F * top, 0.0F);
    mass += weight;
    sum += weight * (scene.sites.y_um[site] - snippet.peak_um);
  }
  return snippet.peak_um + sum / mass - snippet.drift_um;
}

float median_over(const std::vector<int>& members, const auto& value_of) {
  std::vector<float> values;
  for (const int member : members) values.push_back(value_of(member));
  return upper_median(values);
}

std::vector<Snippet> chosen(const std::vector<Snippet>& all, const std::vector<int>& members) {
  std::vector<Snippet> some;
  for (const int member : members) some.push_back(all[member]);
  return some;
}

struct Strip {
  std::uint32_t shank;
  float centre_um;
  /// It keeps the clusters that lie within this distance of its centre.
  float reach_um;
  std::vector<int> members;
};

std::vector<Strip> strips_of(std::uint32_t shank, const std::vector<float>& depths, bool is_short) {
  if (depths.empty()) return {};
  const auto [low, high] = std::ranges::minmax(depths);
  std::vector<Strip> strips;
  if (is_short) {
    strips.push_back({shank, (low + high) / 2, HUGE_VALF});
    for (int index = 0; index < std::ssize(depths); ++index) strips[0].members.push_back(index);
    return strips;
  }
  for (int strip = 0; strip <= static_cast<int>((high - low) / strip_step_um) + 1; ++strip)
    strips.push_back({shank, low + strip_step_um * static_cast<float>(strip), 0.55F * strip_step_um});
  for (int index = 0; index < std::ssize(depths); ++index) {
    const auto below = static_cast<std::size_t>((depths[index] - low) / strip_step_um);
    strips[below].members.push_back(index);
    strips[below + 1].members.push_back(index);
  }
  return strips;
}

std::vector<std::vector<int>> large_modes(const Eigen::MatrixXf& features) {
  std::vector<std::vector<int>> modes = find_modes(features);
  std::erase_if(modes, [](const std::vector<int>& mode) { return mode.size() < min_cluster_spikes; });
  return modes;
}

/// A unit may take another's spikes only at its highest or lowest drifts. Its template there lies between the
/// two, and the residuals at all other drifts fill the dip. So each end is also tried alone. The result has
/// the modes of the ends that have several, and then the rest.
std::vector<std::vector<int>> modes_at_ends(const std::vector<Snippet>& snippets,
                                            const Eigen::MatrixXf& features) {
  std::vector<int> rest(snippets.size());
  std::iota(rest.begin(), rest.end(), 0);
  std::ranges::stable_sort(rest, {}, [&](int member) { return snippets[member].drift_um; });
  if (snippets[rest.back()].drift_um - snippets[rest.front()].drift_um < 2 * knot_step_um) return {};
  const auto count = static_cast<std::ptrdiff_t>(snippets.size() / 4);
  std::vector<std::vector<int>> all;
  for (const bool is_top : {true, false}) {
    const auto first = is_top ? rest.end() - count : rest.begin();
    const std::vector<int> end(first, first + count);
    std::vector<std::vector<int>> modes = large_modes(features(Eigen::indexing::all, end));
    if (modes.size() < 2) continue;
    rest.erase(first, first + count);
    for (std::vector<int>& mode : modes) {
      for (int& member : mode) member = end[member];
      all.push_back(std::move(mode));
    }
  }
  all.push_back(std::move(rest));
  for (std::vector<int>& mode : all) std::ranges::sort(mode);
  return all;
}

/// The spikes of many small cells can form one mode, whose mean is like none of them. Such a mode is divided
/// by the site and the sign of its peaks, if the means of those parts explain twice as much.
std::vector<std::vector<int>> alike_parts(const Scene& scene, const std::vector<Snippet>& snippets,
                                          const Eigen::MatrixXf& features, const std::vector<int>& mode) {
  std::map<std::pair<std::uint32_t, bool>, std::vector<int>> by_peak;
  for (const int member : mode) {
    const WaveformView& waveform = snippets[member].waveform;
    const auto size_at = [&](std::uint32_t site) {
      return waveform[site][0] * waveform[site][0] / scene.noise.variance(site);
    };
    std::uint32_t top = waveform.range.first;
    for (std::uint32_t site = top; site < waveform.range.end; ++site)
      top = size_at(site) > size_at(top) ? site : top;
    by_peak[{top, waveform[top][0] > 0}].push_back(member);
  }
  const auto explained_by_mean = [&](const std::vector<int>& members) {
    const Eigen::VectorXf sum = features(Eigen::indexing::all, members).rowwise().sum();
    return sum.squaredNorm() / static_cast<float>(members.size()) - static_cast<float>(features.rows());
  };
  std::vector<std::vector<int>> parts;
  float explained = 0;
  for (auto& [peak, members] : by_peak) {
    if (members.size() >= min_cluster_spikes)
      explained += explained_by_mean(parts.emplace_back(std::move(members)));
  }
  return explained > 2 * explained_by_mean(mode) && parts.size() > 1 ? parts
                                                                     : std::vector<std::vector<int>>{mode};
}

std::vector<Cluster> joined(std::vector<std::vector<Cluster>> groups) {
  std::vector<Cluster> all;
  for (std::vector<Cluster>& group : groups) std::ranges::move(group, std::back_inserter(all));
  return all;
}

}  // namespace

std::vector<Cluster> seed_clusters(const Scene& scene, const std::vector<std::vector<Snippet>>& peaks,
                                   double sample_s, const Arena& arena) {
  std::vector<std::vector<float>> depths(peaks.size());
  std::vector<Strip> strips;
  for (std::uint32_t shank = 0; shank < peaks.size(); ++shank) {
    depths[shank].resize(peaks[shank].size());
    constexpr std::size_t run = 4096;
    arena.for_each(peaks[shank].size() / run + 1, [&](std::size_t part) {
      for (std::size_t index = part * run; index < std::min((part + 1) * run, peaks[shank].size()); ++index)
        depths[shank][index] = tissue_depth(scene, peaks[shank][index]);
    });
    const SiteRange sites = scene.sites.shanks[shank];
    const bool is_short =
        scene.sites.y_um[sites.end - 1] - scene.sites.y_um[sites.first] <= 2 * strip_step_um;
    std::ranges::move(strips_of(shank, depths[shank], is_short), std::back_inserter(strips));
  }
  std::vector<std::vector<Cluster>> found(strips.size());
  arena.for_each(strips.size(), [&](std::size_t index) {
    const Strip& strip = strips[index];
    if (strip.members.size() < min_cluster_spikes) return;
    const std::vector<Snippet> snippets = chosen(peaks[strip.shank], strip.members);
    const float drift_um =
        median_over(strip.members, [&](int member) { return peaks[strip.shank][member].drift_um; });
    const SiteRange sites =
        scene.sites.around(strip.shank, strip.centre_um + drift_um, feature_radius_um, max_feature_sites);
    const Eigen::MatrixXf features = features_of(scene, snippets, drift_um, sites);
    std::vector<std::vector<int>> modes;
    for (const std::vector<int>& mode : large_modes(features))
      std::ranges::move(alike_parts(scene, snippets, features, mode), std::back_inserter(modes));
    for (const std::vector<int>& mode : modes) {
      const float depth_um =
          median_over(mode, [&](int member) { return depths[strip.shank][strip.members[member]]; });
      if (std::abs(depth_um - strip.centre_um) <= strip.reach_um)
        found[index].emplace_back(scene, strip.shank, chosen(snippets, mode), sample_s);
    }
  });
  return joined(std::move(found));
}

void split_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena) {
  std::vector<std::vector<Cluster>> parts(clusters.size());
  arena.for_each(clusters.size(), [&](std::size_t index) {
    Cluster& cluster = clusters[index];
    const Unit& unit = cluster.unit;
    const SiteRange sites =
        scene.sites.around(unit.shank, unit.y_um + unit.usual_drift_um, feature_radius_um, max_feature_sites);
    const Eigen::MatrixXf features = features_of(scene, cluster.snippets, unit.usual_drift_um, sites, &unit);
    std::vector<std::vector<int>> modes = large_modes(features);
    if (modes.size() < 2) modes = modes_at_ends(cluster.snippets, features);
    if (modes.size() < 2) return parts[index].push_back(std::move(cluster));
    for (const std::vector<int>& mode : modes)
      parts[index].emplace_back(scene, unit.shank, chosen(cluster.snippets, mode), sample_s);
  });
  clusters = joined(std::move(parts));
}

}  // namespace dsp::sorting
