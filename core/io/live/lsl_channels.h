// Converts between channel tables and the metadata of an LSL stream, following XDF's conventions for EEG.
#pragma once

#include "core/base/logger.h"
#include "core/io/live/lsl_library.h"
#include "core/signal/channel_table.h"

namespace dsp::lsl {

/// Writes the table into the stream's metadata. The samples are taken to be in physical units.
void describe_channels(Info* stream, const ChannelTable& table);
/// Reads the table of a stream whose full metadata has been fetched.
ChannelTable channels_of(Info* stream, const Logger& logger);

}  // namespace dsp::lsl
