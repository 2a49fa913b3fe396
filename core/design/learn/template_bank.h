// Prepares spike templates for matching. Each unit's template is approximated by a truncated SVD, as a sum of
// a few products of a temporal and a spatial component.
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
  /// One row for each component. The temporal rows are orthonormal.
  Rows temporal;
  SparseMatrix spatial;
  /// The template's sum of squares, in total and for each channel.
  double energy = 0;
  SparseRow channel_energies;
  /// Its largest sample.
  std::size_t peak_frame = 0, peak_channel = 0;
  double peak = 0;
};

/// Factors `values`, of shape [units][frames][channels], into `rank` components for each unit. It drops
/// templates that are all 0, and in each template the channels that stay below 2% of its peak. The units are
/// sorted by peak channel, so that neighbours in the list share most of their channels.
std::vector<UnitTemplate> factor_templates(std::span<const double> values, std::size_t frames,
                                           std::size_t channels, std::size_t rank, const Arena& arena);

/// For each unit, the units whose templates overlap its own, itself included, as compressed sparse rows.
struct Overlaps {
  /// Where each unit's list starts in `others`, and where the last one ends.
  std::vector<std::uint32_t> starts{0}, others;
  /// For each entry of `others`, 2 * frames - 1 dot products of that template with the unit's own, as the
  /// unit's own starts from `frames - 1` frames earlier to as many later.
  std::vector<float> products;
};

/// Throws if the overlaps would need more memory than `limits::held_bytes`.
Overlaps find_overlaps(const std::vector<UnitTemplate>& units, const Arena& arena);

}  // namespace dsp
