// The GStreamer event that carries a channel table downstream. It is sticky, so elements linked later get it
// too.
#pragma once

#include "core/io/formats/stored_table.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

Owned<GstEvent> new_table_event(SampleFormat format, const ChannelTable& channels);

/// Checks the structure's name, because GStreamer's data protocol (gdppay) corrupts the type of a custom
/// event.
bool is_table_event(GstEvent* event);

/// Throws if the table is damaged, or of a later version.
StoredTable parse_table_event(GstEvent* event);

}  // namespace dsp::gst
