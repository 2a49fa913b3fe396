// The geometry and electronics of each model of Neuropixels probe, as imec's probe table gives them.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/signal/channel_table.h"

namespace dsp::neuropixels {

/// The electronics, which a family of probes shares.
struct Readout {
  double range_v;
  double largest_count;
  /// The amplifier's gain, or 0 if the user sets it.
  double fixed_gain;
  /// How many channels are multiplexed on one ADC.
  std::size_t slots;
  /// ADC conversions per frame. In the 1.0 family that is `slots` + 1, the extra one being for the LF band.
  std::size_t cycles;
  /// False if a channel's slot follows no formula, and must be read from a table.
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
  /// Part numbers and SpikeGLX's probe types, separated by spaces.
  std::string_view names;
  Readout readout;
  Sites sites;
};

/// By part number ("NP1000") or probe type ("0"). Null if unknown.
const Model* model_named(std::string_view name);

}  // namespace dsp::neuropixels
