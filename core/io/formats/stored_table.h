// A channel table as versioned bytes, as events and packets carry it.
#pragma once

#include <span>

#include "core/signal/channel_table.h"

namespace dsp {

struct StoredTable {
  /// The samples that the gains and offsets apply to. A stock converter changes them and leaves the table.
  SampleFormat format = SampleFormat::f32;
  ChannelTable channels;

  /// Throws unless the count of channels and all their numbers are possible.
  void check() const;
};

std::string encode_table(SampleFormat format, const ChannelTable& channels);
/// Throws if the table is damaged, or of a later version.
StoredTable decode_table(std::span<const std::byte> bytes);

}  // namespace dsp
