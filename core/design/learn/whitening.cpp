#include "core/design/learn/whitening.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/base/error.h"

namespace dsp {
namespace {

using Channels = Neighbourhoods::value_type;

/// An eigenvalue below this fraction of the largest comes from the rounding of float32 samples, not from
/// signal.
constexpr double min_share = 1e-12;
/// A smaller variance counts as 0, which keeps every weight within the range of float32.
constexpr double min_variance = std::numeric_limits<float>::min();

double finite_covariance(const CovarianceOf& covariance, std::uint32_t a, std::uint32_t b) {
  const double value = covariance(a, b);
  if (!std::isfinite(value)) {
    fail(ErrorCode::format, "the covariance of channels {} and {} is {}: check the input's gain", a, b,
         value);
  }
  return value;
}

/// Fills in the rows of `owners`, the channels whose neighbourhood is `members`.
void whiten(const Channels& members, const Channels& owners, const CovarianceOf& covariance, double epsilon,
            double weak_share, SparseMatrix& matrix) {
  for (const std::uint32_t owner : owners) matrix[owner] = {members, std::vector<double>(members.size())};

  // Flat channels stay out of the decomposition, whose rounding would give them small weights in place of 0.
  std::vector<std::size_t> live;
  for (std::size_t slot = 0; slot < members.size(); ++slot) {
    if (finite_covariance(covariance, members[slot], members[slot]) >= min_variance) live.push_back(slot);
  }
  if (live.empty()) return;

  const Eigen::Index size = std::ssize(live);
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(size, size);
  for (Eigen::Index column = 0; column < size; ++column) {
    for (Eigen::Index row = column; row < size; ++row) {
      lower(row, column) = finite_covariance(covariance, members[live[column]], members[live[row]]);
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower);
  if (solver.info() != Eigen::Success) {
    fail(ErrorCode::format, "the covariance around channel {} has no eigenvectors: calibrate on other data",
         owners[0]);
  }
  const Eigen::MatrixXd& directions = solver.eigenvectors();
  const double ridge = epsilon * lower.trace() / static_cast<double>(members.size());
  const double floor = min_share * solver.eigenvalues().maxCoeff();
  // The ridge is added before the comparison with `floor`. Rounding decides the sign of a tiny eigenvalue,
  // and must not decide its weight.
  const Eigen::ArrayXd variances = solver.eigenvalues().cwiseMax(0).array();
  const double median = variances[size / 2];
  const Eigen::VectorXd raised = (variances < weak_share * median).select(median, variances) + ridge;
  const Eigen::VectorXd scales =
      raised.unaryExpr([&](double variance) { return variance > floor ? 1 / std::sqrt(variance) : 0.0; });

  for (Eigen::Index row = 0; row < size; ++row) {
    const std::uint32_t channel = members[live[row]];
    if (!std::ranges::binary_search(owners, channel)) continue;
    const Eigen::VectorXd weights = directions * scales.cwiseProduct(directions.row(row).transpose());
    for (Eigen::Index column = 0; column < size; ++column)
      matrix[channel].weights[live[column]] = weights[column];
  }
}

/// `row` + `factor` * `other`, without the column `dropped`.
SparseRow sum_without(const SparseRow& row, double factor, const SparseRow& other, std::uint32_t dropped) {
  SparseRow sum;
  const auto column_at = [](const SparseRow& of, std::size_t term) {
    return term < of.columns.size() ? of.columns[term] : UINT32_MAX;
  };
  for (std::size_t first = 0, second = 0; first < row.columns.size() || second < other.columns.size();) {
    const std::uint32_t column = std::min(column_at(row, first), column_at(other, second));
    double weight = column_at(row, first) == column ? row.weights[first++] : 0;
    if (column_at(other, second) == column) weight += factor * other.weights[second++];
    if (column == dropped) continue;
    sum.columns.push_back(column);
    sum.weights.push_back(weight);
  }
  return sum;
}

}  // namespace

Neighbourhoods whitening_neighbourhoods(const ChannelTable& table, std::size_t count, double radius_um,
                                        const Logger& logger) {
  if (count > 0 && radius_um > 0)
    fail(ErrorCode::settings, "neighbours={} and radius={} are both set; choose one", count, radius_um);
  const auto active = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_active));
  const auto check = [&](std::size_t size) {
    if (size > max_decomposed_channels)
      fail(ErrorCode::settings,
           "{} electrodes would be whitened together, and the limit is {}; lower neighbours or radius", size,
           max_decomposed_channels);
  };
  if (radius_um > 0) {
    Neighbourhoods all = neighbours_within(table, radius_um);
    for (const Channels& members : all) check(members.size());
    return all;
  }
  constexpr std::size_t kilosort_neighbours = 32;
  if (count == 0 && active <= max_decomposed_channels) return all_neighbours(table);
  if (count == 0) {
    count = kilosort_neighbours;
    logger.inform(fmt::format("whitens each of the {} electrodes with its {} nearest", active, count));
  }
  check(std::min(count, active));
  return nearest_neighbours(table, count);
}

SparseMatrix whitening_matrix(const Neighbourhoods& neighbourhoods, const CovarianceOf& covariance,
                              double epsilon, const Arena& arena, double weak_share) {
  if (!std::isfinite(epsilon) || epsilon < 0) {
    fail(ErrorCode::settings, "epsilon={} is not a finite number of 0 or more", epsilon);
  }
  SparseMatrix matrix(neighbourhoods.size());
  std::map<Channels, Channels> owners_of;
  for (std::uint32_t channel = 0; channel < neighbourhoods.size(); ++channel) {
    if (neighbourhoods[channel].empty()) {
      matrix[channel] = {{channel}, {1.0}};
    } else {
      owners_of[neighbourhoods[channel]].push_back(channel);
    }
  }
  const std::vector<decltype(owners_of)::value_type> tasks(owners_of.begin(), owners_of.end());
  arena.for_each(tasks.size(), [&](std::size_t task) {
    whiten(tasks[task].first, tasks[task].second, covariance, epsilon, weak_share, matrix);
  });
  return matrix;
}

// Each channel's column is projected out of all other columns in turn, as in Gram-Schmidt.
SparseMatrix with_predicted_inputs(const SparseMatrix& matrix, const std::vector<std::uint32_t>& channels) {
  SparseMatrix result = matrix;
  for (const std::uint32_t channel : channels) {
    std::vector<std::pair<SparseRow*, double>> users;
    SparseRow products;
    double power = 0;
    for (SparseRow& row : result) {
      const auto term = std::ranges::lower_bound(row.columns, channel);
      if (term == row.columns.end() || *term != channel) continue;
      const double weight = row.weights[term - row.columns.begin()];
      if (weight == 0) continue;
      users.emplace_back(&row, weight);
      products = sum_without(products, weight, row, channel);
      power += weight * weight;
    }
    for (const auto& [row, weight] : users)
      *row = sum_without(*row, power > 0 ? -weight / power : 0, products, channel);
  }
  for (const std::uint32_t channel : channels) result[channel] = matrix[channel];
  return result;
}

std::vector<double> inverse_of(const std::vector<double>& matrix, std::size_t size) {
  // Eigen reads the transpose, whose inverse it writes transposed again.
  const auto width = static_cast<Eigen::Index>(size);
  const Eigen::MatrixXd inverse = Eigen::Map<const Eigen::MatrixXd>(matrix.data(), width, width).inverse();
  return {inverse.data(), inverse.data() + inverse.size()};
}

}  // namespace dsp
