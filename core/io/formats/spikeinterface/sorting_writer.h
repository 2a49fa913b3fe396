// A folder that SpikeInterface opens as a sorting: its NumpyFolderSorting.
#pragma once

#include <memory>

#include "core/io/writer.h"

namespace dsp {

/// Throws unless `open_sorting_writer` could write there. Touches nothing.
void check_sorting_destination(const Destination& destination);
/// Events without the field `unit` have their channel as that, and `units` is then the count of channels.
std::unique_ptr<Writer> open_sorting_writer(const Destination& destination, const EventLayout& layout,
                                            Rate rate, std::size_t units);

}  // namespace dsp
