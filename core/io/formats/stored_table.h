// Serialises a channel table, with a version, for GStreamer events and for packets.
#pragma once

#include <span>

#include "core/signal/channel_table.h"

namespace dsp {

struct StoredTable {
  /// The format that the gains and offsets apply to. An element such as audioconvert changes the stream's
  /// format without updating the table.
  SampleFormat format = SampleFormat::f32;
  ChannelTable channels;

  /// Throws unless the number of channels and all their values are valid.
  void check() const;
};

std::string encode_table(SampleFormat format, const ChannelTable& channels);
/// Throws if the table is damaged, or of a later version.
StoredTable decode_table(std::span<const std::byte> bytes);

}  // namespace dsp
