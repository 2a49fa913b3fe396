// Writes the files of a folder for Phy that describe the channels and the units, and need no spikes.
#pragma once

#include "core/base/arena.h"
#include "core/io/formats/phy/raw_data.h"
#include "core/io/formats/phy/staged_folder.h"

namespace dsp::phy {

/// The number of channels for which each spike's features are written.
std::size_t feature_channel_count(const SortedUnits& sorted);

void write_channels(const StagedFolder& folder, const Channels& channels, const RawData& raw);

/// Writes the templates, their similarities and their feature channels. Returns each template's Euclidean
/// length.
std::vector<float> write_templates(const StagedFolder& folder, const SortedUnits& sorted,
                                   const ChannelTable& table, const Channels& channels, const RawData& raw,
                                   const Arena& arena);

}  // namespace dsp::phy
