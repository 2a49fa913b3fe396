// Writes a recording as a Zarr 2 folder in SpikeInterface's layout. Whole chunks are compressed in parallel
// and written; only then is the array's shape updated to include them.
#pragma once

#include "core/io/file/json.h"
#include "core/io/writer.h"

namespace dsp {

/// Throws unless the folder is absent or empty, or is a recording in Zarr, and nothing more, that may be
/// replaced.
void check_zarr_destination(const Destination& destination);

std::unique_ptr<Writer> open_zarr_writer(const Destination& destination, const Signal& signal,
                                         SampleFormat format, const WriterContext& context);
/// The text of the folder's .zattrs, which the caller writes.
std::string zarr_attributes(const Signal& signal, const Metadata& metadata, const JsonValue& sidecar);

}  // namespace dsp
