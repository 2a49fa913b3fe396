#include "core/sort/learn/merging.h"

#include <cmath>

#include "core/sort/learn/modes.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

using Eigen::ArrayXf;
using Eigen::Index;

constexpr Index time_bins = 16;
/// Templates of one cell may differ by 3 standard deviations, plus this share of their length, plus the
/// second share if their spikes never share a drift or a time.
constexpr float min_distance = 9, tolerance_together = 0.1F, tolerance_apart = 0.3F;

/// What the comparisons need of a cluster.
struct Profile {
  Profile() = default;
  Profile(const Scene& scene, const Cluster& cluster, std::pair<double, double> span_s);

  /// For each knot.
  std::vector<Scorer> scorers;
  /// The shares of its spikes at each knot, and in each bin of time.
  ArrayXf by_knot, by_time;
  /// `by_knot`, spread to the knots nearby.
  ArrayXf nearness;
};

Profile::Profile(const Scene& scene, const Cluster& cluster, std::pair<double, double> span_s)
    : by_knot(Eigen::Map<const ArrayXf>(cluster.counts.data(), std::ssize(cluster.counts))),
      by_time(ArrayXf::Zero(time_bins)),
      nearness(ArrayXf::Zero(by_knot.size())) {
  for (const Waveform& knot : cluster.unit.knots) scorers.emplace_back(scene.noise, knot);
  by_knot /= by_knot.sum();
  for (Index knot = 0; knot < by_knot.size(); ++knot) {
    for (Index other = 0; other < by_knot.size(); ++other)
      nearness[knot] += by_knot[other] / static_cast<float>(1 + 4 * std::pow(knot - other, 4));
  }
  for (const Snippet& snippet : cluster.snippets)
    ++by_time[static_cast<Index>((snippet.time_s - span_s.first) / (span_s.second - span_s.first + 1e-3) *
                                 time_bins)];
  by_time /= by_time.sum();
}

struct Comparison {
  /// The squared distance between the two whitened templates once they have the same size, without their
  /// noise.
  float distance = 0;
  /// The geometric mean of their energies, and the second's size over the first's.
  float energy = 0, ratio = 0;
  float lag = 0;
};

/// The weighted mean of comparisons at several drifts.
class ComparisonSum {
 public:
  void add(float weight, const Scorer& first, float first_error, const Scorer& second, float second_error,
           const Likeness& likeness) {
    total_ += weight;
    first_energy_ += weight * std::max(first.energy - first_error, first.energy / 2);
    second_energy_ += weight * std::max(second.energy - second_error, second.energy / 2);
    product_ += weight * likeness.cosine * std::sqrt(first.energy * second.energy);
    lag_ += weight * likeness.lag;
  }

  [[nodiscard]] Comparison mean() const {
    const float energy = std::sqrt(first_energy_ * second_energy_) / total_;
    return {2 * (energy - product_ / total_), energy, std::sqrt(second_energy_ / first_energy_),
            lag_ / total_};
  }

 private:
  float total_ = 0, first_energy_ = 0, second_energy_ = 0, product_ = 0, lag_ = 0;
};

/// Two clusters with their profiles.
struct Couple {
  const Cluster &first, &second;
  const Profile &one, &other;
};

/// At the knots that are nearest to the spikes of both. Nothing if they are far from alike.
std::optional<Comparison> compare_at_knots(const Couple& couple, const LaggedShapes& lagged, int max_lag) {
  ArrayXf weights = couple.one.nearness * couple.other.nearness;
  const float lowest = 0.2F * weights.maxCoeff();
  ComparisonSum sum;
  for (int step = 0; step < 6; ++step) {
    Index knot = 0;
    const float weight = weights.maxCoeff(&knot);
    if (weight < lowest) break;
    weights[knot] = 0;
    const Scorer &own = couple.one.scorers[knot], &theirs = couple.other.scorers[knot];
    const Likeness likeness = likeness_of(own, theirs, lagged, max_lag);
    if (step == 0 && likeness.cosine < 0.5F) return {};
    sum.add(weight, own, couple.first.errors[knot], theirs, couple.second.errors[knot], likeness);
  }
  return sum.mean();
}

/// The drifts at which one cluster's spikes end and the other's begin, or the middle of the gap between them.
std::vector<float> borders_between(const Cluster& first, const Cluster& second) {
  std::vector<std::pair<float, int>> drifts;
  for (const Cluster* cluster : {&first, &second}) {
    for (const Snippet& snippet : cluster->snippets)
      drifts.emplace_back(snippet.drift_um, cluster == &first ? 1 : -1);
  }
  std::ranges::sort(drifts);
  // The running count rises while the first fires, and falls while the second does.
  std::vector<int> counts{0};
  for (const auto& [drift_um, step] : drifts) counts.push_back(counts.back() + step);
  std::vector<float> borders;
  for (const auto turn : {std::ranges::max_element(counts), std::ranges::min_element(counts)}) {
    const auto index = static_cast<std::size_t>(turn - counts.begin());
    if (index > 3 && index + 3 < drifts.size())
      borders.push_back((drifts[index - 1].first + drifts[index].first) / 2);
  }
  return borders;
}

Comparison compare_at(const Scene& scene, const Couple& couple, float drift_um, const LaggedShapes& lagged,
                      int max_lag) {
  const auto knot =
      static_cast<std::size_t>(std::clamp(std::lround(drift_um / knot_step_um) - couple.first.unit.first_knot,
                                          0L, std::ssize(couple.first.errors) - 1));
  const Scorer own(scene.noise, couple.first.unit.at(drift_um)),
      theirs(scene.noise, couple.second.unit.at(drift_um));
  ComparisonSum sum;
  sum.add(1, own, couple.first.errors[knot], theirs, couple.second.errors[knot],
          likeness_of(own, theirs, lagged, max_lag));
  return sum.mean();
}

/// Whether the spikes of `small` mostly follow those of `large` as in a burst: soon, but never at once.
bool is_burst(const Cluster& large, const Cluster& small) {
  constexpr double refractory_s = 1.2e-3, burst_s = 30e-3;
  double after = 0, before = 0, together = 0;
  for (const Snippet& snippet : small.snippets) {
    const auto count_in = [&](double from_s, double to_s) {
      return std::ranges::lower_bound(large.snippets, snippet.time_s + to_s, {}, &Snippet::time_s) -
             std::ranges::lower_bound(large.snippets, snippet.time_s + from_s, {}, &Snippet::time_s);
    };
    after += count_in(-burst_s, -refractory_s) > 0 ? 1 : 0;
    before += count_in(refractory_s, burst_s) > 0 ? 1 : 0;
    together += static_cast<double>(count_in(-refractory_s, refractory_s));
  }
  // Fewer of the large cluster's spikes may have been kept.
  const double seen = std::min(1.0F, small.snippets[0].weight / large.snippets[0].weight);
  return after > 0.4 * seen * static_cast<double>(small.snippets.size()) && after > 2 * before + 5 &&
         together < 0.02 * after + 1;
}

/// Whether the sizes of their spikes together have two modes. The second's template is `ratio` times the
/// first's.
bool differ_in_size(const Cluster& first, const Cluster& second, float ratio) {
  std::vector<float> theirs = second.sizes;
  for (float& size : theirs) size *= ratio;
  return (ratio > 1 ? dip_between(first.sizes, theirs) : dip_between(theirs, first.sizes)).has_value();
}

struct Verdict {
  /// Below 1 if the two are one cell.
  float difference = HUGE_VALF;
  float lag = 0;
};

Verdict judge(const Scene& scene, const Couple& couple, const LaggedShapes& lagged, Sampling sampling) {
  if (couple.first.is_fixed && couple.second.is_fixed) return {};
  const int max_lag = scene.basis.window.peak / 3;
  const std::optional<Comparison> at_knots = compare_at_knots(couple, lagged, max_lag);
  if (!at_knots) return {};
  // Clusters that fire at different drifts or times may differ more, since a template is then a guess.
  const float span_ratio = sampling == Sampling::even ? 1 : 5;
  const auto apartness = [&](const ArrayXf& one, const ArrayXf& other) {
    const float overlap = std::max(one.min(span_ratio * other).sum(), other.min(span_ratio * one).sum());
    return std::clamp(1 - overlap / 0.6F, 0.0F, 1.0F);
  };
  const float apart_in_drift = apartness(couple.one.by_knot, couple.other.by_knot);
  const float apart = sampling == Sampling::even
                          ? std::max(apart_in_drift, apartness(couple.one.by_time, couple.other.by_time))
                          : apart_in_drift;
  const float tolerance = tolerance_together + tolerance_apart * apart;

  std::vector<Comparison> comparisons{*at_knots};
  for (const float drift_um :
       apart_in_drift > 0.3F ? borders_between(couple.first, couple.second) : std::vector<float>())
    comparisons.push_back(compare_at(scene, couple, drift_um, lagged, max_lag));
  Verdict verdict;
  for (const Comparison& found : comparisons) {
    const float difference = found.distance / (min_distance + tolerance * tolerance * found.energy);
    const bool has_same_size =
        std::abs(std::log(found.ratio)) < 0.3F + 0.2F * apart + 1.5F / std::sqrt(found.energy);
    if (has_same_size && difference < verdict.difference) verdict = {difference, found.lag};
  }
  if (verdict.difference < 1 && apart < 0.3F && differ_in_size(couple.first, couple.second, at_knots->ratio))
    verdict = {};
  if (verdict.difference >= 1 && at_knots->distance < min_distance + 0.2F * at_knots->energy &&
      (at_knots->ratio < 1 ? is_burst(couple.first, couple.second) : is_burst(couple.second, couple.first)))
    return {0.99F, at_knots->lag};
  return verdict;
}

/// `second` fits the spikes of `first` if it starts `lag` frames later.
Cluster join(const Scene& scene, const Cluster& first, const Cluster& second, float lag, double sample_s) {
  const bool keeps_first = first.unit.rate_hz >= second.unit.rate_hz;
  const std::vector<Snippet>& kept = (keeps_first ? first : second).snippets;
  std::vector<Snippet> added = (keeps_first ? second : first).snippets;
  if (std::abs(lag) > 0.1F) delay_snippets(scene.basis, keeps_first ? lag : -lag, added);
  std::vector<Snippet> all;
  std::ranges::merge(kept, added, std::back_inserter(all), {}, &Snippet::time_s, &Snippet::time_s);
  // Overlapping strips give the same peaks twice.
  const auto twice = std::ranges::unique(all, {}, &Snippet::time_s);
  all.erase(twice.begin(), twice.end());
  Cluster both(scene, first.unit.shank, std::move(all), sample_s);
  both.is_fixed = first.is_fixed || second.is_fixed;
  return both;
}

}  // namespace

void merge_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena,
                    Sampling sampling) {
  std::ranges::stable_sort(clusters, lies_before, &Cluster::unit);
  const LaggedShapes lagged(scene.basis);
  std::pair span_s(HUGE_VAL, -HUGE_VAL);
  for (const Cluster& cluster : clusters) {
    span_s = {std::min(span_s.first, cluster.snippets.front().time_s),
              std::max(span_s.second, cluster.snippets.back().time_s)};
  }

  struct Pair {
    float difference;
    std::size_t first, second;
    float lag;
  };
  const std::vector<const Unit*> units = units_of(clusters);
  std::vector<std::pair<std::size_t, std::size_t>> near;
  for (std::size_t index = 0; index < units.size(); ++index) near.push_back(units_near(units, index));
  std::vector<Profile> profiles(clusters.size());
  std::vector<char> is_new(clusters.size(), 1), is_gone(clusters.size(), 0);
  // A cluster is joined once in a round. Only pairs with a new cluster need another look: of any other pair
  // that should be joined, one has been.
  while (std::ranges::count(is_new, 1) > 0) {
    arena.for_each(clusters.size(), [&](std::size_t index) {
      if (is_new[index]) profiles[index] = Profile(scene, clusters[index], span_s);
    });
    std::vector<std::vector<Pair>> found(clusters.size());
    arena.for_each(clusters.size(), [&](std::size_t first) {
      for (std::size_t second = first + 1; second < near[first].second && !is_gone[first]; ++second) {
        if (is_gone[second] || (!is_new[first] && !is_new[second])) continue;
        const Verdict verdict = judge(
            scene, {clusters[first], clusters[second], profiles[first], profiles[second]}, lagged, sampling);
        if (verdict.difference < 1) found[first].push_back({verdict.difference, first, second, verdict.lag});
      }
    });
    std::vector<Pair> pairs;
    for (const std::vector<Pair>& some : found) pairs.insert(pairs.end(), some.begin(), some.end());
    std::ranges::stable_sort(pairs, {}, &Pair::difference);
    std::ranges::fill(is_new, 0);
    std::vector<Pair> joins;
    for (const Pair& pair : pairs) {
      if (is_new[pair.first] || is_gone[pair.first] || is_new[pair.second] || is_gone[pair.second]) continue;
      is_new[pair.first] = is_gone[pair.second] = 1;
      joins.push_back(pair);
    }
    arena.for_each(joins.size(), [&](std::size_t index) {
      const Pair& pair = joins[index];
      clusters[pair.first] = join(scene, clusters[pair.first], clusters[pair.second], pair.lag, sample_s);
    });
  }
  std::erase_if(clusters, [&](const Cluster& cluster) { return is_gone[&cluster - clusters.data()] != 0; });
  std::ranges::stable_sort(clusters, lies_before, &Cluster::unit);
}

}  // namespace dsp::sorting
