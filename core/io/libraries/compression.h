// Compresses and decompresses chunks with libdeflate, Zstandard and Blosc. All functions are thread-safe.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace dsp {

enum class Compression { zlib, gzip, zstd, blosc };

/// Throws unless the library is there. `label` names the file that needs it.
void check_available(Compression compression, const std::string& label);

/// The part of `to` that was filled. Nothing unless `packed` is valid and fits.
std::optional<std::span<std::byte>> decompress_up_to(Compression compression,
                                                     std::span<const std::byte> packed,
                                                     std::span<std::byte> to);
/// False unless `packed` is valid and decompresses to exactly the size of `to`.
[[nodiscard]] bool decompress(Compression compression, std::span<const std::byte> packed,
                              std::span<std::byte> to);

/// What Blosc may add to the size of its input.
inline constexpr std::size_t blosc_overhead_bytes = 16;
inline constexpr int blosc_level = 1;
/// Applies Blosc's bit shuffle, and then Zstandard at `blosc_level`. Returns the part of `to` that was
/// filled.
std::span<std::byte> compress_with_blosc(std::span<const std::byte> samples, std::size_t sample_bytes,
                                         std::span<std::byte> to);

}  // namespace dsp
