#include "core/design/learn/components.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <random>

#include "core/base/error.h"

namespace dsp {
namespace {

Eigen::MatrixXd to_matrix(const Rows& rows) {
  return Eigen::MatrixXd::NullaryExpr(std::ssize(rows), std::ssize(rows.at(0)),
                                      [&](Eigen::Index i, Eigen::Index j) { return rows[i][j]; });
}

Rows to_rows(const Eigen::MatrixXd& matrix) {
  Rows rows;
  for (const auto& row : matrix.rowwise()) rows.emplace_back(row.begin(), row.end());
  return rows;
}

Rows with_largest_above_zero(Rows rows) {
  for (std::vector<double>& row : rows) {
    if (std::ranges::max(row, {}, [](double weight) { return std::abs(weight); }) >= 0) continue;
    for (double& weight : row) weight = -weight;
  }
  return rows;
}

/// Symmetric decorrelation: (M M')^-1/2 M, the orthogonal matrix nearest to M.
Eigen::MatrixXd nearest_rotation(const Eigen::MatrixXd& matrix) {
  const Eigen::MatrixXd square = matrix * matrix.transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(square);
  const Eigen::VectorXd scales = solver.eigenvalues().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  const Eigen::MatrixXd scaled = solver.eigenvectors() * scales.asDiagonal(),
                        back = solver.eigenvectors().transpose() * matrix;
  return scaled * back;
}

}  // namespace

PrincipalAxes principal_axes(std::size_t size, const CovarianceOf& covariance, std::size_t count) {
  const auto width = static_cast<Eigen::Index>(size), kept = static_cast<Eigen::Index>(count);
  const Eigen::MatrixXd matrix = Eigen::MatrixXd::NullaryExpr(
      width, width, [&](Eigen::Index i, Eigen::Index j) { return covariance(i, j); });
  if (!matrix.allFinite())
    fail(ErrorCode::settings, "the signal's variance is beyond float32; scale it down");
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
  const Eigen::VectorXd variances = solver.eigenvalues().tail(kept).reverse();
  return {
      with_largest_above_zero(to_rows(solver.eigenvectors().rightCols(kept).rowwise().reverse().transpose())),
      {variances.begin(), variances.end()}};
}

Unmixing fast_ica(const Rows& whitening, std::uint32_t seed, int max_rounds, double tolerance,
                  const std::function<Contrast(const Rows&)>& measure) {
  const auto count = std::ssize(whitening);
  std::mt19937 random(seed);
  Eigen::MatrixXd turn =
      Eigen::MatrixXd::NullaryExpr(count, count, [&] { return static_cast<double>(random()) * 0x1p-31 - 1; });
  Eigen::MatrixXd rows = nearest_rotation(turn) * to_matrix(whitening);
  bool has_converged = false;
  // Each round works in the basis of the current sources, where the current rotation is the identity.
  for (int round = 0; round < max_rounds && !has_converged; ++round) {
    const Contrast contrast = measure(to_rows(rows));
    turn = to_matrix(contrast.products);
    turn.diagonal() -= Eigen::Map<const Eigen::VectorXd>(contrast.slopes.data(), count);
    turn = nearest_rotation(turn);
    rows = turn * rows;
    has_converged = 1 - turn.diagonal().cwiseAbs().minCoeff() < tolerance;
  }
  return {with_largest_above_zero(to_rows(rows)), has_converged};
}

}  // namespace dsp
