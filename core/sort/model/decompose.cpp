#include "core/sort/model/decompose.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace dsp::sorting {

Eigenpairs eigenpairs_of(const Eigen::MatrixXd& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Eigen::MatrixXd cholesky_of(const Eigen::MatrixXd& positive) { return positive.llt().matrixL(); }

Eigen::MatrixXd whitener_of(const Eigen::MatrixXd& positive) {
  return positive.llt().matrixL().solve(Eigen::MatrixXd::Identity(positive.rows(), positive.cols()));
}

}  // namespace dsp::sorting
