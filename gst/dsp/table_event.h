// The sticky event that carries a channel table, as versioned little-endian bytes.
#pragma once

#include "core/signal/channel_table.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

struct StoredTable {
  /// The samples that the gains and offsets apply to. A stock converter changes them and leaves the table.
  SampleFormat format = SampleFormat::f32;
  ChannelTable channels;

  /// Throws unless the count of channels and all their numbers are possible.
  void check() const;
};

Owned<GstEvent> new_table_event(SampleFormat format, const ChannelTable& channels);

/// Goes by the structure's name, since GStreamer's data protocol mangles the type of a custom event.
bool is_table_event(GstEvent* event);

/// Throws if the table is damaged, or of a later version.
StoredTable parse_table_event(GstEvent* event);

}  // namespace dsp::gst
