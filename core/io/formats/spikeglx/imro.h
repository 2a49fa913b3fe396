// The imro table, which says to which site each channel of a Neuropixels probe is switched.
#pragma once

#include "core/io/formats/spikeglx/meta.h"
#include "core/io/probes/neuropixels.h"
#include "core/io/probes/wiring.h"

namespace dsp::spikeglx {

using neuropixels::Site;

/// NP1110 routes channels in groups, and keeps its settings in the table's header.
bool is_grouped(const Table& imro);
std::size_t imro_channels(const Table& imro);
/// For a channel below `imro_channels`.
Site imro_site(const Table& imro, const neuropixels::Model& model, std::size_t channel);

}  // namespace dsp::spikeglx
