// Writes a recording as a Zarr 2 folder in SpikeInterface's layout. Whole chunks are compressed in parallel
// and written; only then is the array's shape updated to include them.
#pragma once

#include "core/io/writer.h"

namespace dsp {

/// Throws unless the folder is absent or empty, or is Zarr that may be replaced.
void check_zarr_destination(const Destination& destination);

std::unique_ptr<Writer> open_zarr_writer(const Destination& destination, const Signal& signal,
                                         SampleFormat format, const WriterContext& context);

}  // namespace dsp
