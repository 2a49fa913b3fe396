// Writes a sorter's spikes as a folder for Phy, in Kilosort's layout, with quality metrics and a report.
#pragma once

#include "core/io/time_axis.h"

namespace dsp::phy {

/// Makes the sidecar's text, for that many spikes.
using SidecarText = std::function<std::string(std::optional<std::int64_t> spikes)>;

/// `context` has the sorted units. The caller adds to `segments` before it writes the spikes in them. Nothing
/// appears before `close`, and nothing at all if the run was cut short.
std::unique_ptr<Writer> open_writer(const Destination& folder, const EventLayout& layout,
                                    const Signal& signal, const WriterContext& context, Segments segments,
                                    SidecarText sidecar);

}  // namespace dsp::phy
