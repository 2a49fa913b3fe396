// Which channels serve as the reference of which.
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
  /// Of `local`: further away than the first, and at most as far as the second.
  double inner_um = 30, outer_um = 55;
  /// If given, only these enter an estimate, usable or not. Otherwise the usable electrodes do.
  std::string reference_channels;
};

struct ReferenceSet {
  std::vector<std::uint32_t> members, targets;
};

/// Each set has members, and no electrode is the target of two. Warns of electrodes that get no reference, or
/// only themselves. Throws if the table lacks what the scope goes by.
std::vector<ReferenceSet> reference_sets(const ChannelTable& table, const ReferenceChoice& choice,
                                         const Logger& logger);

}  // namespace dsp
