// ZCA whitening, local as in Kilosort: each channel keeps its own row of its neighbourhood's matrix.
#pragma once

#include <cstdint>
#include <functional>

#include "core/base/arena.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/design/spatial/sparse_matrix.h"

namespace dsp {

/// The covariance of two channels that share a neighbourhood. It may be called from several threads.
using CovarianceOf = std::function<double(std::uint32_t, std::uint32_t)>;

/// A row of U diag((s + epsilon * mean(s))^-1/2) U' for each channel; a direction that has no variance even
/// so gets weight 0. A channel without neighbours gets the identity's row, and one without variance a row and
/// a column of zeros. Throws if a covariance is not finite.
SparseMatrix whitening_matrix(const Neighbourhoods& neighbourhoods, const CovarianceOf& covariance,
                              double epsilon, const Arena& arena);

}  // namespace dsp
