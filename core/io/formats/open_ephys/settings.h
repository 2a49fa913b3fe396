// The settings.xml of Open Ephys, which alone knows where the sites of a Neuropixels probe are.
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

/// Gives the electrodes their positions, shanks and ADC delays if the stream is a Neuropixels probe's, and
/// warns if it is one whose sites cannot be told. Returns whether it is one.
bool place_sites(const InputFile& settings, const StreamSource& source, Signal& signal, const Logger& logger);

}  // namespace dsp::open_ephys
