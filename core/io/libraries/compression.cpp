#include "core/io/libraries/compression.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "core/base/error.h"
#include "core/io/libraries/optional_library.h"

#ifdef DSP_LIBDEFLATE_PATH
#include <libdeflate.h>
#endif
#ifdef DSP_ZSTD_PATH
#include <zstd.h>
#endif
#ifdef DSP_BLOSC_PATH
#include <blosc.h>
#endif

namespace dsp {
namespace {

const OptionalLibrary& library_for(Compression compression, std::string_view label = "a chunk") {
#ifdef DSP_LIBDEFLATE_PATH
  if (compression == Compression::zlib || compression == Compression::gzip) {
    static const OptionalLibrary library("libdeflate", DSP_LIBDEFLATE_PATH);
    return library;
  }
#endif
#ifdef DSP_ZSTD_PATH
  if (compression == Compression::zstd) {
    static const OptionalLibrary library("zstd", DSP_ZSTD_PATH);
    return library;
  }
#endif
#ifdef DSP_BLOSC_PATH
  if (compression == Compression::blosc) {
    static const OptionalLibrary library("blosc", DSP_BLOSC_PATH);
    return library;
  }
#endif
  fail_built_without(compression == Compression::zstd    ? "zstd"
                     : compression == Compression::blosc ? "blosc"
                                                         : "libdeflate",
                     label);
}

}  // namespace

void check_available(Compression compression, const std::string& label) { library_for(compression, label); }

std::optional<std::span<std::byte>> decompress_up_to(Compression compression,
                                                     [[maybe_unused]] std::span<const std::byte> packed,
                                                     [[maybe_unused]] std::span<std::byte> to) {
  [[maybe_unused]] const OptionalLibrary& library = library_for(compression);
  std::size_t bytes = SIZE_MAX;
#ifdef DSP_LIBDEFLATE_PATH
  if (compression == Compression::zlib || compression == Compression::gzip) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
        DSP_FROM(library, libdeflate_alloc_decompressor)(), DSP_FROM(library, libdeflate_free_decompressor));
    if (!state) throw std::bad_alloc();
    auto& inflate = compression == Compression::zlib ? DSP_FROM(library, libdeflate_zlib_decompress)
                                                     : DSP_FROM(library, libdeflate_gzip_decompress);
    if (inflate(state.get(), packed.data(), packed.size(), to.data(), to.size(), &bytes) !=
        LIBDEFLATE_SUCCESS)
      return std::nullopt;
  }
#endif
#ifdef DSP_ZSTD_PATH
  // Its codes for errors are larger than any size.
  if (compression == Compression::zstd)
    bytes = DSP_FROM(library, ZSTD_decompress)(to.data(), to.size(), packed.data(), packed.size());
#endif
#ifdef DSP_BLOSC_PATH
  // Blosc trusts the size in the chunk's header, so that is validated first.
  if (compression == Compression::blosc &&
      (DSP_FROM(library, blosc_cbuffer_validate)(packed.data(), packed.size(), &bytes) != 0 ||
       bytes > to.size() ||
       std::cmp_not_equal(DSP_FROM(library, blosc_decompress_ctx)(packed.data(), to.data(), bytes, 1),
                          bytes)))
    return std::nullopt;
#endif
  return bytes <= to.size() ? std::optional(to.first(bytes)) : std::nullopt;
}

bool decompress(Compression compression, std::span<const std::byte> packed, std::span<std::byte> to) {
  const auto filled = decompress_up_to(compression, packed, to);
  return filled && filled->size() == to.size();
}

std::span<std::byte> compress_with_blosc([[maybe_unused]] std::span<const std::byte> samples,
                                         [[maybe_unused]] std::size_t sample_bytes,
                                         [[maybe_unused]] std::span<std::byte> to) {
  [[maybe_unused]] const OptionalLibrary& library = library_for(Compression::blosc);
#ifdef DSP_BLOSC_PATH
  static_assert(blosc_overhead_bytes == BLOSC_MAX_OVERHEAD);
  // One thread only: Blosc's threads would write blocks in the order in which they finish, and the file would
  // differ each time.
  constexpr std::size_t block_bytes = std::size_t{256} << 10;
  const int bytes = DSP_FROM(library, blosc_compress_ctx)(blosc_level, BLOSC_BITSHUFFLE, sample_bytes,
                                                          samples.size(), samples.data(), to.data(),
                                                          to.size(), BLOSC_ZSTD_COMPNAME, block_bytes, 1);
  if (bytes > 0) return to.first(bytes);
#endif
  fail(ErrorCode::write,
       "Blosc cannot compress a chunk with Zstandard; install a Blosc that was built with it");
}

}  // namespace dsp
