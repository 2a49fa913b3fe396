// Decompresses LZF, which h5py offers as a filter and the HDF5 library lacks. The format has only two kinds
// of token, so reading it takes less code than loading a library for it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace dsp {

/// Returns the size of the result, and writes it unless `to` is null. Nothing if `packed` is damaged.
std::optional<std::size_t> decompress_lzf(std::span<const unsigned char> packed, unsigned char* to);

}  // namespace dsp
