// Templates in the form in which they are matched: each as a few products of a shape in time and one in
// space.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/arena.h"
#include "core/design/learn/components.h"
#include "core/design/spatial/sparse_matrix.h"

namespace dsp {

struct UnitTemplate {
  /// Its index among the templates given.
  std::size_t id;
  /// A row for each rank. The temporal ones are orthonormal.
  Rows temporal;
  SparseMatrix spatial;
  /// The sum of its squares, and each channel's share of that.
  double energy = 0;
  SparseRow channel_energies;
  /// Its largest sample.
  std::size_t peak_frame = 0, peak_channel = 0;
  double peak = 0;
};

/// Leaves out templates that are 0, and of each the channels that have under 2% of its peak. The rest are
/// sorted by their peak's channel, so that neighbours in the list share most of their channels.
std::vector<UnitTemplate> factor_templates(std::span<const double> values, std::size_t frames,
                                           std::size_t channels, std::size_t rank, const Arena& arena);

/// For each unit, those that a spike of it disturbs, itself included.
struct Overlaps {
  /// Where each unit's list starts in `others`, and where the last one ends.
  std::vector<std::uint32_t> starts{0}, others;
  /// For each of `others`, its product with the unit's template as that starts from `frames - 1` earlier to
  /// as many later.
  std::vector<float> products;
};

/// Throws if that would pass the limit on what an element holds.
Overlaps find_overlaps(const std::vector<UnitTemplate>& units, const Arena& arena);

}  // namespace dsp
