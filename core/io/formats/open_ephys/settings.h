// Reads the settings.xml of Open Ephys, the only file that gives the site positions of a Neuropixels probe.
#pragma once

#include <span>
#include <string>

#include "core/base/logger.h"
#include "core/io/file/input_file.h"
#include "core/signal/channel_table.h"

namespace dsp::open_ephys {

struct StreamSource {
  /// The number of the processor that made the stream.
  std::string processor;
  /// "ProbeA-AP". Before GUI 0.6 it is empty, and a processor's streams have only an index.
  std::string name;
  std::size_t index = 0;
};

/// Returns whether the stream comes from a Neuropixels probe. If so, sets the electrodes' positions, shanks
/// and ADC delays, or warns that they cannot be determined.
bool place_sites(const InputFile& settings, const StreamSource& source, Signal& signal, const Logger& logger);

}  // namespace dsp::open_ephys
