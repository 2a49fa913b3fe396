// The channels of a Neuropixels probe, as a SpikeGLX header describes them.
#pragma once

#include "core/base/logger.h"
#include "core/io/formats/spikeglx/lost_frames.h"
#include "core/io/formats/spikeglx/meta.h"
#include "core/io/formats/spikeglx/survey.h"
#include "core/signal/channel_table.h"

namespace dsp::spikeglx {

/// `bank` is the part that is read, if the file is a survey.
Signal imec_signal(const Meta& meta, const std::optional<SurveyedBank>& bank, const Logger& logger);

/// The sync words that can mark frames as lost. Empty unless the stream comes from a probe.
std::vector<SyncWord> imec_sync_words(const Meta& meta);

}  // namespace dsp::spikeglx
