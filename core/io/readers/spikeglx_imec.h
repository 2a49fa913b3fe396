// The channels of a Neuropixels probe, as a SpikeGLX header describes them.
#pragma once

#include "core/io/readers/spikeglx_lost.h"
#include "core/io/readers/spikeglx_meta.h"
#include "core/notices.h"
#include "core/signal/channel_table.h"

namespace dsp::spikeglx {

Signal imec_signal(const Meta& meta, const Notices& notices);

/// Those that can mark frames as lost. None for a stream that is not a probe's.
std::vector<SyncWord> imec_sync_words(const Meta& meta);

}  // namespace dsp::spikeglx
