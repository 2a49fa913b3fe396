#include "core/design/quality/isolation.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <unsupported/Eigen/SpecialFunctions>

namespace dsp {
namespace {

/// The features of a unit and its neighbours, with the unit's mean at the origin.
struct FeatureCloud {
  /// A column for each spike. The unit's own come first.
  Eigen::MatrixXd points;
  /// The first column of each unit, and then the end.
  std::vector<Eigen::Index> starts{0};

  [[nodiscard]] Eigen::Index own_count() const { return starts[1]; }
  [[nodiscard]] auto own() const { return points.leftCols(own_count()); }
  [[nodiscard]] auto others() const { return points.rightCols(points.cols() - own_count()); }
};

FeatureCloud gather_features(std::size_t unit, const SortedUnits& sorted,
                             std::span<const SpikeTrain> trains) {
  const std::vector<std::uint32_t>& channels = sorted.units[unit].feature_channels;
  std::vector<std::size_t> members{unit};
  for (std::size_t other = 0; other < trains.size(); ++other) {
    if (other != unit && trains[other].size() > 0 &&
        std::ranges::count(channels, sorted.units[other].peak_channel) > 0)
      members.push_back(other);
  }
  FeatureCloud cloud;
  for (const std::size_t member : members)
    cloud.starts.push_back(cloud.starts.back() + std::ssize(trains[member].features));
  cloud.points.setZero(std::ssize(channels) * Eigen::Index{spike_components}, cloud.starts.back());
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::vector<std::uint32_t>& theirs = sorted.units[members[index]].feature_channels;
    std::vector<std::pair<Eigen::Index, std::size_t>> rows_from;
    for (std::size_t place = 0; place < theirs.size(); ++place) {
      const auto ours = std::ranges::find(channels, theirs[place]);
      for (std::size_t component = 0; ours != channels.end() && component < spike_components; ++component) {
        rows_from.emplace_back(component * channels.size() + (ours - channels.begin()),
                               component * spike_feature_channels + place);
      }
    }
    for (Eigen::Index column = cloud.starts[index];
         const SpikeFeatures& features : trains[members[index]].features) {
      for (const auto& [row, from] : rows_from) cloud.points(row, column) = features[from];
      ++column;
    }
  }
  const Eigen::VectorXd mean = cloud.own().rowwise().mean();
  cloud.points.colwise() -= mean;
  return cloud;
}

/// The sum of the columns' outer products. Only its lower triangle is set.
Eigen::MatrixXd scatter_of(const Eigen::Ref<const Eigen::MatrixXd>& points) {
  Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(points.rows(), points.rows());
  scatter.selfadjointView<Eigen::Lower>().rankUpdate(points);
  return scatter;
}

void measure_mahalanobis(const FeatureCloud& cloud, const Eigen::MatrixXd& own_scatter,
                         IsolationMetrics& metrics) {
  const Eigen::Index own = cloud.own_count(), rank = std::min(own, cloud.others().cols());
  if (own <= cloud.points.rows() || rank < 2) return;
  const Eigen::LLT<Eigen::MatrixXd> covariance(own_scatter / static_cast<double>(own - 1));
  if (covariance.info() != Eigen::Success) return;
  Eigen::MatrixXd whitened = cloud.others();
  covariance.matrixL().solveInPlace(whitened);
  Eigen::RowVectorXd squares = whitened.colwise().squaredNorm();
  // Beyond this, the chi-squared tail of 30 dimensions is below 1e-19.
  constexpr double far_square = 165;
  double tails = 0;
  for (const double square : squares) {
    if (square < far_square)
      tails += Eigen::numext::igammac(static_cast<double>(whitened.rows()) / 2, square / 2);
  }
  metrics.l_ratio = tails / static_cast<double>(own);
  std::nth_element(squares.data(), squares.data() + rank - 1, squares.data() + squares.size());
  metrics.isolation_distance = squares[rank - 1];
}

/// The separation along Fisher's discriminant.
void measure_d_prime(const FeatureCloud& cloud, const Eigen::MatrixXd& own_scatter,
                     IsolationMetrics& metrics) {
  const auto others = static_cast<double>(cloud.others().cols());
  if (cloud.points.cols() < cloud.points.rows() + 2) return;
  const Eigen::VectorXd mean = cloud.others().rowwise().mean();
  const Eigen::MatrixXd other_scatter = scatter_of(cloud.others().colwise() - mean);
  const Eigen::LLT<Eigen::MatrixXd> pooled(own_scatter + other_scatter);
  if (pooled.info() != Eigen::Success) return;
  const Eigen::VectorXd axis = pooled.solve(mean);
  const Eigen::MatrixXd variances =
      own_scatter / static_cast<double>(cloud.own_count()) + other_scatter / others;
  metrics.d_prime =
      axis.dot(mean) / std::sqrt(axis.dot(variances.selfadjointView<Eigen::Lower>() * axis) / 2);
}

/// The simplified silhouette, which measures distances to centroids.
void measure_silhouette(const FeatureCloud& cloud, IsolationMetrics& metrics) {
  const Eigen::ArrayXd to_own = cloud.own().colwise().norm().transpose();
  Eigen::ArrayXd to_nearest;
  for (std::size_t other = 1; other + 1 < cloud.starts.size(); ++other) {
    const Eigen::VectorXd centroid =
        cloud.points.middleCols(cloud.starts[other], cloud.starts[other + 1] - cloud.starts[other])
            .rowwise()
            .mean();
    const Eigen::ArrayXd to_other = (cloud.own().colwise() - centroid).colwise().norm().transpose();
    if (other == 1 || to_other.sum() < to_nearest.sum()) to_nearest = to_other;
  }
  metrics.silhouette = ((to_nearest - to_own) / to_nearest.max(to_own)).mean();
}

/// The cost grows with the square of the spikes, so it takes at most 1000, evenly spaced.
void measure_nearest_neighbours(const FeatureCloud& cloud, IsolationMetrics& metrics) {
  constexpr Eigen::Index max_spikes = 1000, neighbours = 5, tile = 64;
  const Eigen::Index count = std::min(cloud.points.cols(), max_spikes);
  if (count <= neighbours) return;
  Eigen::MatrixXf points(cloud.points.rows(), count);
  Eigen::Index own = 0;
  for (Eigen::Index index = 0; index < count; ++index) {
    const Eigen::Index column = index * cloud.points.cols() / count;
    points.col(index) = cloud.points.col(column).cast<float>();
    own += column < cloud.own_count() ? 1 : 0;
  }
  const Eigen::VectorXf halves = points.colwise().squaredNorm().transpose() / 2;
  std::array<double, 2> own_neighbours{};
  Eigen::MatrixXf products;
  for (Eigen::Index index = 0; index < count; ++index) {
    if (index % tile == 0)
      products.noalias() = points.transpose() * points.middleCols(index, std::min(tile, count - index));
    // Each is half the squared distance, less a constant, and whether that spike is the unit's.
    std::array<std::pair<float, bool>, neighbours> nearest;
    nearest.fill({HUGE_VALF, false});
    for (Eigen::Index other = 0; other < count; ++other) {
      const float distance = halves[other] - products(other, index % tile);
      if (distance >= nearest.back().first || other == index) continue;
      nearest.back() = {distance, other < own};
      for (auto last = nearest.rbegin(); last + 1 != nearest.rend() && last[0] < last[1]; ++last)
        std::swap(last[0], last[1]);
    }
    for (const auto& [distance, is_own] : nearest) own_neighbours[index < own ? 0 : 1] += is_own ? 1 : 0;
  }
  metrics.nn_hit_rate = own_neighbours[0] / static_cast<double>(own * neighbours);
  if (count > own) metrics.nn_miss_rate = own_neighbours[1] / static_cast<double>((count - own) * neighbours);
}

}  // namespace

IsolationMetrics isolation_metrics(std::size_t unit, const SortedUnits& sorted,
                                   std::span<const SpikeTrain> trains) {
  if (trains[unit].size() == 0 || sorted.units[unit].feature_channels.empty()) return {};
  const FeatureCloud cloud = gather_features(unit, sorted, trains);
  if (cloud.others().cols() == 0) return {.nn_hit_rate = 1, .nn_miss_rate = 0};
  IsolationMetrics metrics;
  const Eigen::MatrixXd own_scatter = scatter_of(cloud.own());
  measure_mahalanobis(cloud, own_scatter, metrics);
  measure_d_prime(cloud, own_scatter, metrics);
  measure_silhouette(cloud, metrics);
  measure_nearest_neighbours(cloud, metrics);
  return metrics;
}

}  // namespace dsp
