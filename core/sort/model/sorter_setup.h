// What both sorters are given: the one for recordings, and the one for live streams.
#pragma once

#include <filesystem>

#include "core/base/logger.h"
#include "core/signal/channel_table.h"
#include "core/sort/model/filtering.h"

namespace dsp {

struct SorterSetup {
  Signal signal;
  /// A folder with a saved model, or empty to learn the units.
  std::filesystem::path model;
  /// It is saved with the model.
  sorting::Filtering filtering;
  Logger logger;
  /// For `SortedUnits::preprocessing`.
  std::string preprocessing;
};

}  // namespace dsp
