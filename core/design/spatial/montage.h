// Montages, such as bipolar and Laplacian: output channels that are weighted sums of the electrodes. Analog
// and digital channels pass unchanged.
#pragma once

#include <map>
#include <string_view>

#include "core/design/spatial/sparse_matrix.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct Montage {
  SparseMatrix matrix;
  ChannelTable table;

  /// Appends the channels of `input` that are not electrodes.
  void carry_others(const ChannelTable& input);
};

Montage unchanged_montage(const ChannelTable& input);

/// The electrodes of each group, usable or not.
std::map<std::optional<std::int32_t>, std::vector<std::size_t>> electrodes_by_group(
    const ChannelTable& table);

/// `weights` has a row for each output, and a column for each electrode. If the matrix is square, each output
/// takes the position in the table, and the description, of the corresponding electrode.
Montage matrix_montage(const ChannelTable& input, std::span<const double> weights);

/// The differences that `pairs` lists, such as "Fp1-F3,F3-C3". If it is empty, each usable electrode minus
/// the next one of its group.
Montage bipolar_montage(const ChannelTable& input, std::string_view pairs);

/// Each electrode minus the mean of its nearest neighbours, with all that tie for the last place. If
/// `grid_columns` is above 0, each group is laid out row by row in a grid of that width, and the neighbours
/// are those left, right, above and below. An unusable neighbour is replaced by the mean of its own usable
/// ones.
Montage laplacian_montage(const ChannelTable& input, std::size_t neighbours, std::size_t grid_columns);

/// Describes a channel that mixes several inputs. It takes only the unit and the resolution of `sample`.
Channel blended_channel(std::string name, const Channel& sample);

}  // namespace dsp
