// The channels of a Neuropixels probe, as a SpikeGLX header describes them.
#pragma once

#include "core/io/readers/spikeglx_meta.h"
#include "core/notices.h"
#include "core/signal/channel_table.h"

namespace dsp::spikeglx {

Signal imec_signal(const Meta& meta, const Notices& notices);

}  // namespace dsp::spikeglx
