// The mean waveforms of sorted units.
#pragma once

#include "core/io/file/parameter_file.h"
#include "core/io/formats/templates/curation.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct Templates {
  /// Templates by frames by the signal's channels, in its unit, and 0 on all but the usable electrodes. A
  /// template that cannot be used is 0 throughout.
  Array waveforms;
  /// Each template's unit: its index, or after curation its cluster or `noise_unit`.
  std::vector<std::int32_t> units;
};

/// An array or a .npy file has a column for each channel, or for each electrode. From a folder of Kilosort's,
/// each template is scaled to the mean amplitude of its spikes, the whitening is undone if the folder has its
/// matrix, and counts become the signal's unit, by `gain` unless that is 0. Throws if the channels, the rate
/// or the whitening are others than the signal's.
Templates load_templates(const ArraySource& source, const Signal& signal, double gain, const Logger& logger);

}  // namespace dsp
