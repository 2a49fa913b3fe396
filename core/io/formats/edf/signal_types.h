// Tells electrodes from other signals by their labels and units, since EDF does not store the kind.
#pragma once

#include <string_view>

#include "core/signal/channel_table.h"

namespace dsp {

ChannelKind edf_kind(std::string_view label, std::string_view unit);

/// Whether an analog signal is an electrode after all in a file that has no others: EMG, or a signal with
/// neither a type nor a unit.
bool is_electrode_when_alone(std::string_view label, std::string_view unit);

}  // namespace dsp
