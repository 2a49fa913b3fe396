#include "core/design/learn/whitening.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>

#include "tests/core/design/refusal.h"

namespace dsp {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

auto is_near(const std::vector<double>& weights) { return Pointwise(DoubleNear(1e-12), weights); }

CovarianceOf from(const std::vector<std::vector<double>>& rows) {
  return [rows](std::uint32_t a, std::uint32_t b) { return rows[a][b]; };
}

double decaying(std::uint32_t a, std::uint32_t b) {
  return (1.0 + a) * (1.0 + b) * std::pow(0.8, std::abs(1.0 * a - b));
}

SparseMatrix whiten(const Neighbourhoods& neighbourhoods, const CovarianceOf& covariance, double epsilon) {
  return whitening_matrix(neighbourhoods, covariance, epsilon, Arena(2));
}

TEST(Whitening, TheGlobalMatrixIsSymmetricAndWhitens) {
  constexpr std::uint32_t size = 20;
  const SparseMatrix matrix = whiten(all_neighbours(ChannelTable(size)), decaying, 0);
  for (std::uint32_t row = 0; row < size; ++row) {
    for (std::uint32_t column = 0; column < size; ++column) {
      double whitened = 0;
      for (std::uint32_t a = 0; a < size; ++a) {
        for (std::uint32_t b = 0; b < size; ++b) {
          whitened += matrix[row].weights[a] * decaying(a, b) * matrix[column].weights[b];
        }
      }
      EXPECT_NEAR(whitened, row == column ? 1 : 0, 1e-10);
      EXPECT_NEAR(matrix[row].weights[column], matrix[column].weights[row], 1e-12);
    }
  }
}

// [[5, c], [c, 5]] has the eigenvalues 5 + c along (1, 1), and 5 - c along (1, -1).
TEST(Whitening, EachChannelKeepsItsRowOfItsOwnNeighbourhood) {
  const SparseMatrix matrix = whiten({{0, 1}, {1, 2}, {2}, {}}, from({{5, 4, 0}, {4, 5, 1}, {0, 1, 5}}), 0.2);
  const auto row = [](double c) {
    const double sum = 1 / std::sqrt(5 + c + 1), difference = 1 / std::sqrt(5 - c + 1);
    return is_near({(sum + difference) / 2, (sum - difference) / 2});
  };
  EXPECT_THAT(matrix[0].weights, row(4));
  EXPECT_THAT(matrix[1].weights, row(1));
  EXPECT_THAT(matrix[1].columns, ElementsAre(1, 2));
  EXPECT_THAT(matrix[2].weights, is_near({1 / std::sqrt(6)}));
  EXPECT_THAT(matrix[3].columns, ElementsAre(3));
  EXPECT_THAT(matrix[3].weights, ElementsAre(1));
}

TEST(Whitening, AFlatChannelHasARowAndAColumnOfZeros) {
  for (const double epsilon : {0.0, 0.3}) {
    const SparseMatrix matrix =
        whiten(all_neighbours(ChannelTable(3)), from({{5, 0, 4}, {0, 0, 0}, {4, 0, 5}}), epsilon);
    const double sum = 1 / std::sqrt(9 + epsilon * 10 / 3), difference = 1 / std::sqrt(1 + epsilon * 10 / 3);
    EXPECT_THAT(matrix[0].weights, ElementsAre(DoubleNear((sum + difference) / 2, 1e-12), 0,
                                               DoubleNear((sum - difference) / 2, 1e-12)));
    EXPECT_THAT(matrix[1].weights, ElementsAre(0, 0, 0));
    EXPECT_THAT(whiten({{0}}, from({{0}}), epsilon)[0].weights, ElementsAre(0));
  }
}

TEST(Whitening, ADirectionWithoutVarianceGetsNoWeight) {
  // Three channels less their mean: the covariance is a projection, and so its own inverse root.
  const auto centred = [](std::uint32_t a, std::uint32_t b) { return (a == b ? 1 : 0) - 1.0 / 3; };
  EXPECT_THAT(whiten(all_neighbours(ChannelTable(3)), centred, 0)[0].weights,
              is_near({2.0 / 3, -1.0 / 3, -1.0 / 3}));
}

TEST(Whitening, EpsilonAloneWeighsADirectionWhoseVarianceIsRounding) {
  for (const double rounding : {-1e-8, 0.0, 1e-8}) {
    const CovarianceOf alike = from({{1, 1 - rounding}, {1 - rounding, 1}});
    const double sum = 1 / std::sqrt(2.25), difference = 1 / std::sqrt(0.25);
    EXPECT_THAT(whiten(all_neighbours(ChannelTable(2)), alike, 0.25)[0].weights,
                Pointwise(DoubleNear(1e-7), {(sum + difference) / 2, (sum - difference) / 2}));
  }
}

TEST(Whitening, EqualNeighbourhoodsShareTheirWork) {
  std::atomic<int> calls = 0;
  const auto counted = [&](std::uint32_t a, std::uint32_t b) {
    ++calls;
    return decaying(a, b);
  };
  whiten(all_neighbours(ChannelTable(30)), counted, 1e-6);
  EXPECT_LE(calls, 30 * 30);
}

TEST(Whitening, NamesWhatIsNotFinite) {
  EXPECT_THAT([] { whiten({{0}}, decaying, -1); }, refuses_with("epsilon=-1"));
  EXPECT_THAT([] { whiten({{0}}, decaying, NAN); }, refuses_with("epsilon=nan"));
  const auto overflowed = [] { whiten({{0, 1}, {0, 1}}, from({{1, INFINITY}, {INFINITY, 1}}), 0); };
  EXPECT_THAT(overflowed, refuses_with("channels 0 and 1 is inf", ErrorCode::format));
}

}  // namespace
}  // namespace dsp
