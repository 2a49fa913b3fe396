// Local ZCA whitening, as in Kilosort. For each channel, the whitening matrix of its neighbourhood is
// computed, and the channel's own row of that matrix is kept.
#pragma once

#include <cstdint>
#include <functional>

#include "core/base/arena.h"
#include "core/base/logger.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/design/spatial/sparse_matrix.h"

namespace dsp {

/// The most channels whose covariance matrix is decomposed as one, since that takes cubic time.
inline constexpr std::size_t max_decomposed_channels = 512;

/// By `count` or by `radius_um`, whichever is not 0. If both are, all usable electrodes, or on a large probe
/// the nearest 32. Throws if the neighbourhoods are too large to whiten.
Neighbourhoods whitening_neighbourhoods(const ChannelTable& table, std::size_t count, double radius_um,
                                        const Logger& logger);

/// The covariance of two channels that share a neighbourhood. It may be called from several threads.
using CovarianceOf = std::function<double(std::uint32_t, std::uint32_t)>;

/// Each channel gets its row of U diag((s + epsilon * mean(s))^-1/2) U', where U and s are the eigenvectors
/// and eigenvalues of its neighbourhood's covariance. A direction with no variance even after that
/// regularisation gets weight 0. A channel without neighbours passes unchanged, and one without variance gets
/// a row and a column of zeros. Throws if a covariance is not finite.
///
/// An eigenvalue below `weak_share` times the median one counts as that median. This is for a signal that may
/// come to fill a direction in which it had next to no variance.
SparseMatrix whitening_matrix(const Neighbourhoods& neighbourhoods, const CovarianceOf& covariance,
                              double epsilon, const Arena& arena, double weak_share = 0);

/// The whitening matrix W for a time in which these channels cannot be used. In the other channels' rows,
/// each is replaced by its best linear prediction from the rest, which is the value that makes |W x|
/// smallest. So the noise that it shared with them still cancels. Its own row stays.
SparseMatrix with_predicted_inputs(const SparseMatrix& matrix, const std::vector<std::uint32_t>& channels);

/// The inverse of a row-major matrix of `size` by `size`. It is not finite if the matrix is singular.
std::vector<double> inverse_of(const std::vector<double>& matrix, std::size_t size);

}  // namespace dsp
