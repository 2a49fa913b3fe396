// Writes spikes as a folder that SpikeInterface opens as a NumpyFolderSorting.
#pragma once

#include <memory>

#include "core/io/writer.h"

namespace dsp {

/// Throws unless `open_sorting_writer` could write there. Touches nothing.
void check_sorting_destination(const Destination& destination);
/// If the events have no field `unit`, each one's channel is its unit, and `units` is the number of channels.
std::unique_ptr<Writer> open_sorting_writer(const Destination& destination, const EventLayout& layout,
                                            Rate rate, std::size_t units);
/// The text of the folder's annotations.json, which the caller writes.
std::string sorting_annotations(bool is_complete, std::int64_t first_frame);

}  // namespace dsp
