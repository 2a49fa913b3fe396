// Reads one Zarr 2 or Zarr 3 array of one or two dimensions: its metadata and its chunks.
#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "core/io/file/json.h"
#include "core/io/file/npy_header.h"
#include "core/io/layouts/absent_chunks.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/libraries/compression.h"

namespace dsp {

/// Whether the folder is an array or a group.
bool is_zarr_folder(const std::filesystem::path& folder);
/// The array or group that is `location`, or whose header it is. Empty if there is none.
std::filesystem::path zarr_folder_of(const std::filesystem::path& location);

class ZarrArray {
 public:
  /// Rows and columns. An array of one dimension has one column.
  using Pair = std::array<std::uint64_t, 2>;

  /// Whether the folder is an array of either version.
  static bool is_at(const std::filesystem::path& folder);
  /// The attributes of an array or a group. Nothing if the folder has no file of attributes.
  static std::optional<Json> attributes(const std::filesystem::path& folder);

  /// Throws if it has more dimensions, or a type or codec that is unknown.
  explicit ZarrArray(std::filesystem::path folder);

  /// Throws unless the libraries for its codecs are there.
  void check_readable() const;
  /// Reads part of one chunk. `to` holds whole rows of the array, from `first_row` on and within one row of
  /// chunks; only the columns of `chunk_column` are filled. Returns false if the chunk is absent, in which
  /// case the fill value is used.
  bool read(std::uint64_t first_row, std::uint64_t chunk_column, std::span<std::byte> to,
            Workspace& workspace) const;

  /// All strings of an array with `has_ragged_text`.
  [[nodiscard]] std::vector<std::string> ragged_texts() const;

  /// Lists the folder to find which chunks exist, so the time does not depend on the shape that is claimed.
  [[nodiscard]] ChunkGrid grid() const;

  [[nodiscard]] std::string label() const { return folder_.string(); }
  [[nodiscard]] bool holds_text() const { return characters > 0 || has_ragged_text; }
  [[nodiscard]] std::size_t item_bytes() const { return characters > 0 ? 4 * characters : type.bytes; }
  [[nodiscard]] std::uint64_t chunk_columns() const { return (shape[1] + chunk[1] - 1) / chunk[1]; }

  Pair shape{}, chunk{};
  NpyType type;
  /// The length of each string, in an array of text; else 0.
  std::size_t characters = 0;
  /// Whether it holds strings of any length.
  bool has_ragged_text = false;

 private:
  void describe_version_2(const Json& header);
  void describe_version_3(const Json& header);
  void add_codecs(const Json& codecs);
  void set_type(const Json& name);
  Pair pair_of(const Json& list, std::int64_t minimum) const;
  /// The row and column in the name of a chunk's or a shard's file. Nothing for any other name.
  [[nodiscard]] std::optional<Pair> index_named(std::string_view name) const;
  [[nodiscard]] std::string file_name(Pair index) const;
  /// A shard's list of the position and size of each of its chunks. `index` is any of them, for errors.
  std::span<std::byte> shard_list(const InputFile& file, Pair index, Room& room) const;
  /// The limit on the size of a chunk once it is decompressed.
  [[nodiscard]] std::size_t max_chunk_bytes() const;
  /// Nothing if the chunk is absent.
  std::optional<std::span<std::byte>> packed_chunk(Pair index, Room& room) const;
  [[noreturn]] void fail_damaged(Pair index) const;

  std::filesystem::path folder_;
  std::size_t dimensions_ = 0;
  /// A chunk's file name is the prefix and then its indices with the separator between: "0.1" or "c/0/1".
  std::string prefix_, separator_;
  double fill_ = 0;
  bool is_by_columns_ = false, holds_differences_ = false, has_checksum_ = false;
  std::optional<Compression> compression_;

  /// A file that holds several chunks, with a list of where they are.
  struct Shard {
    Pair chunks;
    bool has_index_first, has_checksum;
  };
  std::optional<Shard> shard_;
};

}  // namespace dsp
