// The sticky event that carries a channel table.
#pragma once

#include "core/io/formats/stored_table.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

Owned<GstEvent> new_table_event(SampleFormat format, const ChannelTable& channels);

/// Goes by the structure's name, since GStreamer's data protocol mangles the type of a custom event.
bool is_table_event(GstEvent* event);

/// Throws if the table is damaged, or of a later version.
StoredTable parse_table_event(GstEvent* event);

}  // namespace dsp::gst
