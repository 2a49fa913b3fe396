// Chooses the channels for re-referencing. In each set, the median or mean of the `members` is subtracted
// from the `targets`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/logger.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct ReferenceChoice {
  enum class Scope { global, group, adc, local };

  Scope scope = Scope::global;
  /// For `local`: an electrode's reference is the ring of electrodes with inner_um < distance <= outer_um.
  double inner_um = 30, outer_um = 55;
  /// If given, only these channels can be members, whether usable or not. Otherwise the usable electrodes
  /// can.
  std::string reference_channels;
};

struct ReferenceSet {
  std::vector<std::uint32_t> members, targets;
};

/// Every set has members, and no electrode is the target of two sets. Warns of electrodes that get no
/// reference, or only themselves. Throws if the table lacks the groups, ADC delays or positions that the
/// scope needs.
std::vector<ReferenceSet> reference_sets(const ChannelTable& table, const ReferenceChoice& choice,
                                         const Logger& logger);

}  // namespace dsp
