// What SpikeInterface did to a recording before it saved it. Its steps copy the channel properties unchanged,
// so only the provenance tells which of those still hold.
#pragma once

#include <filesystem>

#include "core/base/logger.h"

namespace dsp {

struct SavedHistory {
  /// Whether `phase_shift` has corrected the ADC delays.
  bool is_aligned = false;
  /// Whether the samples were multiplied by gains, as `scale_to_uV` does.
  bool is_scaled = false;
  /// Whether `scale_to_physical_units` did that.
  bool is_in_physical_units = false;
  /// Whether the samples are floats, as both leave them. That is all there is to go by without a provenance.
  bool may_be_scaled = false;
};

/// For a binary folder or a Zarr group. It follows the provenance into the saved recordings that this one was
/// made from, if they still exist.
SavedHistory read_saved_history(const std::filesystem::path& folder, const Logger& logger);

}  // namespace dsp
