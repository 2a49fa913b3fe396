// The mean waveforms of sorted units.
#pragma once

#include "core/base/logger.h"
#include "core/io/file/parameter_file.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Units by frames by the signal's channels, in its unit, and 0 on all but the usable electrodes.
///
/// An array or a .npy file has a column for each channel, or for each electrode. From a folder of Kilosort's,
/// each template is scaled to the mean amplitude of its spikes, the whitening is undone, and counts become
/// the signal's unit, by `gain` unless that is 0. Throws if the channels or the rate are others than the
/// signal's.
Array load_templates(const ArraySource& source, const Signal& signal, double gain, const Logger& logger);

}  // namespace dsp
