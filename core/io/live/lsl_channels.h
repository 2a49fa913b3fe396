// Channel tables in the description of an LSL stream, by XDF's conventions for EEG.
#pragma once

#include "core/base/logger.h"
#include "core/io/live/lsl_library.h"
#include "core/signal/channel_table.h"

namespace dsp::lsl {

/// For samples in physical units.
void describe_channels(Info* stream, const ChannelTable& table);
/// Of a stream whose full description has been fetched.
ChannelTable channels_of(Info* stream, const Logger& logger);

}  // namespace dsp::lsl
