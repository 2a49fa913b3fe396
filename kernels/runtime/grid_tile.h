// What the CPU back end passes to a kernel as its `Tile`.
#pragma once

#include "kernels/runtime/kernel.h"

namespace dsp::kernels {

/// A tile, and what it takes to number the threads that a GPU would run on it.
struct GridTile : Tile {
  /// Of the whole grid.
  std::uint32_t columns;
  /// The threads of a group.
  std::uint32_t group;
  /// Whether a group computes each cell, rather than a thread.
  bool has_group_per_cell;
};

}  // namespace dsp::kernels
