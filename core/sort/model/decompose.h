// Decompositions of symmetric matrices. They stand in one file because they are slow to compile.
#pragma once

#include <Eigen/Core>

namespace dsp::sorting {

struct Eigenpairs {
  /// Largest first.
  Eigen::VectorXd values;
  /// One in each column.
  Eigen::MatrixXd vectors;
};

Eigenpairs eigenpairs_of(const Eigen::MatrixXd& symmetric);

/// The lower triangular L with L L' equal to this positive definite matrix.
Eigen::MatrixXd cholesky_of(const Eigen::MatrixXd& positive);

/// The inverse of that L. It whitens what has the covariance `positive`.
Eigen::MatrixXd whitener_of(const Eigen::MatrixXd& positive);

}  // namespace dsp::sorting
