// What a user says of a stream's channels, where its source could not.
#pragma once

#include <optional>
#include <string>

#include "core/base/array.h"
#include "core/base/logger.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// What is left empty stays as it is. The lists are those of `choose_channels`, and may use the new names.
struct Labels {
  /// "Fp1,Fp2,...", or a file with a name a line.
  std::string names, names_file;
  std::string electrodes, analog, digital;
  std::string probe_file;
  /// Puts each so many electrodes into a group.
  int group_size = 0;
  std::string unusable;
  /// Units per count: of the electrodes, or of each channel from a list or a file.
  std::optional<double> gain;
  std::string gains;
  ArraySource gains_file;
};

/// For a table that describes the samples as they are stored.
void relabel(ChannelTable& table, const Labels& labels, const Logger& logger);

}  // namespace dsp
