// What is fixed about each kind of Neuropixels probe. The facts are those of imec's probe table.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/signal/channel_table.h"

namespace dsp::neuropixels {

/// The electronics, which a family of probes shares.
struct Readout {
  double range_v;
  double largest_count;
  /// 0 where the user sets it.
  double fixed_gain;
  /// How many channels take turns on one ADC.
  std::size_t slots;
  /// The turns in one frame. The 1.0 family has one more than slots, for the LF band.
  std::size_t cycles;
  /// False where only a table tells the channels' slots.
  bool is_regular = true;

  [[nodiscard]] std::size_t slot(std::size_t channel) const { return channel / 2 % slots; }
};

/// Sites are numbered along rows, from the tip.
struct Sites {
  std::size_t columns;
  double column_pitch_um, row_pitch_um;
  /// From the shank's left edge to the first column.
  double even_row_x_um, odd_row_x_um;
  double shank_pitch_um = 0;
  /// The channel whose sites are references, if any.
  int reference_channel = -1;

  [[nodiscard]] Position position(std::size_t shank, std::size_t site) const;
};

struct Model {
  /// Part numbers, and the probe types that SpikeGLX gives them, between spaces.
  std::string_view names;
  Readout readout;
  Sites sites;
};

/// By part number ("NP1000") or probe type ("0"). Null if unknown.
const Model* model_named(std::string_view name);

}  // namespace dsp::neuropixels
