// A Zarr 2 folder as SpikeInterface saves a recording. Whole chunks are compressed side by side and written,
// and only then does the array's shape grow to include them.
#pragma once

#include "core/io/writer.h"

namespace dsp {

/// Throws unless the folder is absent or empty, or is Zarr that may be replaced.
void check_zarr_destination(const Destination& destination);

std::unique_ptr<Writer> open_zarr_writer(const Destination& destination, const Signal& signal,
                                         SampleFormat format, const WriterContext& context);

}  // namespace dsp
