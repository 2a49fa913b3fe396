#include "core/sort/learn/modes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "core/base/quantiles.h"
#include "core/base/random.h"
#include "core/sort/model/decompose.h"

namespace dsp::sorting {
namespace {

using Eigen::Index;
using Members = std::vector<int>;

constexpr int mode_axes = 6;
using Point = Eigen::Matrix<float, mode_axes, 1>;
using Points = std::vector<Point>;

constexpr std::size_t min_divided = 20, max_parts = 12, max_axis_points = 1200;
/// A dip is a density below this share of the lower peak's, with this chi-square.
constexpr double dip_share = 0.7, dip_evidence = 9;

/// The members on their first principal axes, by subspace iteration. No point weighs more than a typical one.
Points on_principal_axes(const Eigen::MatrixXf& all, const Members& members) {
  const auto count = static_cast<Index>(std::min(members.size(), max_axis_points));
  Eigen::MatrixXf some(all.rows(), count);
  for (Index index = 0; index < count; ++index)
    some.col(index) = all.col(members[index * members.size() / count]);
  const Eigen::VectorXf mean = some.rowwise().mean();
  some.colwise() -= mean;
  const Eigen::ArrayXf lengths = some.colwise().norm();
  const float usual = upper_median(std::vector<float>(lengths.begin(), lengths.end())) + 1e-20F;
  some *= (usual / lengths.max(usual)).matrix().asDiagonal();

  const Index width = std::min<Index>(2 * mode_axes, all.rows());
  Eigen::MatrixXf axes = Eigen::MatrixXf::NullaryExpr(all.rows(), width, [&](Index row, Index column) {
    return static_cast<float>(Noise(1).uniform(row * width + column, -1, 1));
  });
  for (int round = 0; round < 4; ++round) {
    const Eigen::MatrixXd grown = (some * (some.transpose() * axes)).cast<double>();
    const Eigenpairs pairs = eigenpairs_of(grown.transpose() * grown);
    const Eigen::ArrayXd scales = pairs.values.array().max(1e-12 * pairs.values[0] + 1e-100).rsqrt();
    axes = (grown * pairs.vectors * scales.matrix().asDiagonal()).cast<float>();
  }
  const Eigen::Matrix<float, mode_axes, Eigen::Dynamic> leading = axes.leftCols<mode_axes>().transpose();
  Points points;
  for (const int member : members) points.emplace_back(leading * (all.col(member) - mean));
  return points;
}

/// By k-means. A seed is likelier far from the others, but an outlier is no likelier than a small far
/// cluster.
std::vector<Members> small_parts(const Points& points) {
  const std::size_t count = std::clamp<std::size_t>(points.size() / 12, 2, max_parts);
  const Noise chance(points.size());
  Points centres{points[chance.bits(0) % points.size()]};
  std::vector<float> distances(points.size(), HUGE_VALF), sums(points.size());
  while (centres.size() < count) {
    for (std::size_t index = 0; index < points.size(); ++index)
      distances[index] = std::min(distances[index], (points[index] - centres.back()).squaredNorm());
    const float cap = 10 * upper_median(std::vector(distances));
    std::transform_inclusive_scan(distances.begin(), distances.end(), sums.begin(), std::plus(),
                                  [&](float distance) { return std::min(distance, cap); });
    const auto drawn = static_cast<float>(chance.uniform(std::ssize(centres), 0, sums.back()));
    centres.push_back(
        points[std::min<std::size_t>(std::ranges::upper_bound(sums, drawn) - sums.begin(), sums.size() - 1)]);
  }
  std::vector<Members> parts(count);
  for (int round = 0; round < 5; ++round) {
    for (Members& part : parts) part.clear();
    for (int index = 0; index < std::ssize(points); ++index) {
      const auto distance = [&](const Point& centre) { return (points[index] - centre).squaredNorm(); };
      parts[std::ranges::min_element(centres, {}, distance) - centres.begin()].push_back(index);
    }
    for (std::size_t part = 0; part < count; ++part) {
      if (!parts[part].empty()) centres[part].setZero();
      for (const int member : parts[part])
        centres[part] += points[member] / static_cast<float>(parts[part].size());
    }
  }
  std::erase_if(parts, [](const Members& part) { return part.empty(); });
  return parts;
}

struct Part {
  /// Outliers count less for the centre and the covariance.
  Part(const Points& points, Members indices, int number);

  Members members;
  /// It changes when the part is joined with another.
  int id;
  Point centre = Point::Zero();
  Eigen::Matrix<float, mode_axes, mode_axes> covariance = Eigen::Matrix<float, mode_axes, mode_axes>::Zero();
};

Part::Part(const Points& points, Members indices, int number) : members(std::move(indices)), id(number) {
  const std::size_t step = members.size() / 400 + 1;
  Points some;
  for (std::size_t index = 0; index < members.size(); index += step) some.push_back(points[members[index]]);
  std::vector<float> values(some.size());
  for (int axis = 0; axis < mode_axes; ++axis) {
    std::ranges::transform(some, values.begin(), [&](const Point& point) { return point[axis]; });
    centre[axis] = upper_median(values);
  }
  std::ranges::transform(some, values.begin(),
                         [&](const Point& point) { return (point - centre).squaredNorm(); });
  const float cap = 2 * upper_median(std::vector(values)) + 1e-20F;
  for (std::size_t index = 0; index < some.size(); ++index) {
    const Point offset = some[index] - centre;
    covariance.noalias() +=
        cap / std::max(cap, values[index]) / static_cast<float>(some.size()) * offset * offset.transpose();
  }
}

/// The two parts divided anew at their dip, or nothing if they have none.
std::optional<std::array<Members, 2>> divided(const Points& points, const Part& first, const Part& second) {
  const Eigen::MatrixXd pooled = (first.covariance + second.covariance).cast<double>();
  const double ridge = 0.02 * pooled.trace() / mode_axes + 0.5;
  const Eigen::MatrixXd whitener =
      whitener_of(pooled + ridge * Eigen::MatrixXd::Identity(mode_axes, mode_axes));
  const Point line =
      (whitener.transpose() * (whitener * (second.centre - first.centre).cast<double>())).cast<float>();
  const auto projected = [&](const Part& part) {
    std::vector<float> values;
    for (const int member : part.members) values.push_back(line.dot(points[member]));
    return values;
  };
  const std::optional<float> cut = dip_between(projected(first), projected(second));
  if (!cut) return {};
  std::array<Members, 2> sides;
  for (const Part* part : {&first, &second}) {
    for (const int member : part->members) sides[line.dot(points[member]) < *cut ? 0 : 1].push_back(member);
  }
  if (sides[0].empty() || sides[1].empty()) return {};
  return sides;
}

std::vector<Part> parts_with_dips(const Points& points) {
  std::vector<Part> parts;
  int ids = 0;
  for (Members& members : small_parts(points)) parts.emplace_back(points, std::move(members), ids++);
  for (std::set<std::pair<int, int>> tested;;) {
    float nearest = HUGE_VALF;
    std::size_t first = 0, second = 0;
    for (std::size_t one = 0; one < parts.size(); ++one) {
      for (std::size_t other = one + 1; other < parts.size(); ++other) {
        const float distance = (parts[one].centre - parts[other].centre).squaredNorm();
        if (distance < nearest && !tested.contains({parts[one].id, parts[other].id}))
          std::tie(nearest, first, second) = std::tuple(distance, one, other);
      }
    }
    if (first == second) return parts;
    tested.emplace(parts[first].id, parts[second].id);
    if (auto sides = divided(points, parts[first], parts[second])) {
      parts[first] = Part(points, std::move((*sides)[0]), parts[first].id);
      parts[second] = Part(points, std::move((*sides)[1]), parts[second].id);
    } else {
      Members joined = std::move(parts[first].members);
      joined.insert(joined.end(), parts[second].members.begin(), parts[second].members.end());
      parts[first] = Part(points, std::move(joined), ids++);
      parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(second));
    }
  }
}

}  // namespace

std::optional<float> dip_between(const std::vector<float>& lower, const std::vector<float>& upper) {
  const auto spread = [](std::vector<float> values, float centre) {
    for (float& value : values) value = std::abs(value - centre);
    return 3 * upper_median(values);
  };
  const float low = upper_median(std::vector(lower)), high = upper_median(std::vector(upper));
  const float first = low - spread(lower, low), end = high + spread(upper, high);
  if (!(high > low) || !(end > first)) return {};
  constexpr int bins = 60;
  const float width = (end - first) / bins;
  std::array<int, bins + 1> below{};
  for (const std::vector<float>* values : {&lower, &upper}) {
    for (const float value : *values) {
      if (value >= first && value <= end)
        ++below[std::min(static_cast<int>((value - first) / width), bins - 1) + 1];
    }
  }
  std::partial_sum(below.begin(), below.end(), below.begin());

  double best = dip_evidence;
  std::optional<float> cut;
  for (const int span : {3, 5, 8, 12, 18}) {
    const int windows = bins - span + 1;
    const auto count_at = [&](int window) { return below[window + span] - below[window]; };
    std::array<int, bins> left{}, right{};
    for (int window = 0; window < windows; ++window) {
      left[window] = std::max(count_at(window), window > 0 ? left[window - 1] : 0);
      right[windows - 1 - window] =
          std::max(count_at(windows - 1 - window), window > 0 ? right[windows - window] : 0);
    }
    for (int window = 1; window + 1 < windows; ++window) {
      const double valley = count_at(window), peak = std::min(left[window], right[window]);
      if (valley >= dip_share * peak) continue;
      const double expected = (valley + peak) / (1 + dip_share);
      const double evidence = 2 * (peak * std::log(peak / expected) +
                                   (valley > 0 ? valley * std::log(valley / (dip_share * expected)) : 0));
      if (evidence > best)
        std::tie(best, cut) = std::pair(
            evidence, first + width * (static_cast<float>(window) + 0.5F * static_cast<float>(span)));
    }
  }
  return cut;
}

std::vector<std::vector<int>> find_modes(const Eigen::MatrixXf& points) {
  std::vector<Members> modes, open{Members(points.cols())};
  std::iota(open[0].begin(), open[0].end(), 0);
  while (!open.empty()) {
    Members members = std::move(open.back());
    open.pop_back();
    const std::vector<Part> parts = members.size() < min_divided
                                        ? std::vector<Part>()
                                        : parts_with_dips(on_principal_axes(points, members));
    if (parts.size() < 2) {
      modes.push_back(std::move(members));
      continue;
    }
    for (const Part& part : parts) {
      Members& inner = open.emplace_back();
      for (const int index : part.members) inner.push_back(members[index]);
      std::ranges::sort(inner);
    }
  }
  return modes;
}

}  // namespace dsp::sorting
