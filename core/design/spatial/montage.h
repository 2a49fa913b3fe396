// New channels as weighted sums of the electrodes. Analog and digital channels are carried along unchanged.
#pragma once

#include <map>
#include <string_view>

#include "core/design/spatial/sparse_matrix.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct Montage {
  SparseMatrix matrix;
  ChannelTable table;

  /// Appends the channels of `input` that are no electrodes.
  void carry_others(const ChannelTable& input);
};

Montage unchanged_montage(const ChannelTable& input);

/// The electrodes of each group, usable or not.
std::map<std::optional<std::int32_t>, std::vector<std::size_t>> electrodes_by_group(
    const ChannelTable& table);

/// `weights` has a row for each output, and a column for each electrode. With as many outputs as electrodes
/// they take those channels' places and descriptions.
Montage matrix_montage(const ChannelTable& input, std::span<const double> weights);

/// The differences that `pairs` lists, as "Fp1-F3,F3-C3"; without it, each usable electrode less the next of
/// its group.
Montage bipolar_montage(const ChannelTable& input, std::string_view pairs);

/// Each usable electrode less the mean of its nearest usable neighbours; or, where `grid_columns` is above 0,
/// of those beside, above and below it in a grid that its group fills row by row.
Montage laplacian_montage(const ChannelTable& input, std::size_t neighbours, std::size_t grid_columns);

/// A channel that draws on many, and is described like `sample` as far as that still holds.
Channel blended_channel(std::string name, const Channel& sample);

}  // namespace dsp
