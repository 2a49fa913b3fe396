#include "core/io/formats/zarr/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/layouts/differences.h"
#include "core/io/layouts/transpose.h"

namespace dsp {
namespace {

std::optional<Compression> compression_named(std::string_view name) {
  if (name.starts_with("numcodecs.")) name.remove_prefix(name.find('.') + 1);
  if (name == "blosc") return Compression::blosc;
  if (name == "zstd") return Compression::zstd;
  if (name == "zlib") return Compression::zlib;
  if (name == "gzip") return Compression::gzip;
  return std::nullopt;
}

bool is_text_codec(std::string_view name) { return name == "vlen-utf8" || name == "vlen-bytes"; }

/// Whether the last four bytes are the CRC-32C of the others.
bool matches_crc32c(std::span<const std::byte> bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; std::uint32_t& remainder : remainders) {
      remainder = byte++;
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder % 2 * 0x82F63B78);
    }
    return remainders;
  }();
  std::uint32_t crc = 0xFFFFFFFF;
  for (const std::byte byte : bytes) crc = (crc >> 8) ^ table[(crc ^ static_cast<std::uint32_t>(byte)) % 256];
  // The CRC-32C residue of any message that ends in its own checksum.
  return bytes.size() >= 4 && crc == 0xB798B438;
}

void fill_with(std::span<std::byte> array, NpyType type, double value) {
  std::array<std::byte, 8> item{};
  type.visit(item.data(), [&]<class Number>(Number) {
    const bool fits = std::is_floating_point_v<Number> ||
                      (value >= static_cast<double>(std::numeric_limits<Number>::min()) &&
                       value < static_cast<double>(std::numeric_limits<Number>::max()) + 1);
    const auto number = static_cast<Number>(fits ? value : 0);
    std::memcpy(item.data(), &number, sizeof number);
  });
  for (std::size_t index = 0; index < array.size(); ++index) array[index] = item[index & (type.bytes - 1)];
}

}  // namespace

bool is_zarr_folder(const std::filesystem::path& folder) {
  return exists_at(folder / ".zarray") || exists_at(folder / ".zgroup") || exists_at(folder / "zarr.json");
}

std::filesystem::path zarr_folder_of(const std::filesystem::path& location) {
  const std::filesystem::path name = location.filename();
  const bool is_header = name == ".zarray" || name == ".zgroup" || name == ".zattrs" || name == "zarr.json";
  const std::filesystem::path folder =
      is_header ? std::filesystem::absolute(location).parent_path() : location;
  return is_zarr_folder(folder) ? folder : "";
}

bool ZarrArray::is_at(const std::filesystem::path& folder) {
  return exists_at(folder / ".zarray") ||
         (exists_at(folder / "zarr.json") &&
          Json(InputFile("", folder / "zarr.json"))["node_type"].text() == "array");
}

std::optional<Json> ZarrArray::attributes(const std::filesystem::path& folder) {
  if (exists_at(folder / ".zattrs")) return Json(InputFile("", folder / ".zattrs"));
  if (exists_at(folder / "zarr.json")) return Json(InputFile("", folder / "zarr.json"))["attributes"];
  return std::nullopt;
}

ZarrArray::ZarrArray(std::filesystem::path folder) : folder_(std::move(folder)) {
  const bool is_version_2 = exists_at(folder_ / ".zarray");
  const Json header(InputFile("", folder_ / (is_version_2 ? ".zarray" : "zarr.json")));
  dimensions_ = header["shape"].size();
  if (dimensions_ != 1 && dimensions_ != 2) header["shape"].refuse("frames, or frames and channels");
  shape = pair_of(header["shape"], 0);
  is_version_2 ? describe_version_2(header) : describe_version_3(header);
  const Json fill = header["fill_value"];
  fill_ = fill.is_number() ? fill.number() : type.kind == 'f' && fill.is_text() ? NAN : 0;
  ChunkedRecording::check_chunk(label(), static_cast<double>(chunk[0]) * static_cast<double>(chunk[1]) *
                                             static_cast<double>(item_bytes()));
}

ZarrArray::Pair ZarrArray::pair_of(const Json& list, std::int64_t minimum) const {
  if (list.size() != dimensions_) list.refuse(fmt::format("{} numbers", dimensions_));
  return {static_cast<std::uint64_t>(list.at(0).whole(minimum)),
          static_cast<std::uint64_t>(dimensions_ == 2 ? list.at(1).whole(minimum) : 1)};
}

void ZarrArray::set_type(const Json& name) {
  if (!name.is_text() && name["name"].text("") == "fixed_length_utf32") {
    characters = name["configuration"]["length_bytes"].whole(4, 1 << 18) / 4;
  } else if (characters = npy_characters(name.text()); characters == 0) {
    const auto named = NpyType::named(name.text());
    if (!named) name.refuse("little-endian integers or floats");
    type = *named;
  }
}

void ZarrArray::describe_version_2(const Json& header) {
  chunk = pair_of(header["chunks"], 1);
  has_ragged_text = is_text_codec(header["filters"].at(0)["id"].text(""));
  if (!has_ragged_text) set_type(header["dtype"]);
  separator_ = header["dimension_separator"].text(".") == "/" ? "/" : ".";
  is_by_columns_ = header["order"].text("C") == "F";
  if (const Json name = header["compressor"]["id"]) {
    compression_ = compression_named(name.text());
    if (!compression_) name.refuse("blosc, zstd, zlib or gzip");
  }
  const Json filters = header["filters"];
  if (!filters || filters.size() == (has_ragged_text ? 1 : 0)) return;
  const Json filter = filters.at(0);
  holds_differences_ = filters.size() == 1 && filter["id"].text() == "delta" && characters == 0 &&
                       filter["dtype"].text() == type.name() &&
                       filter["astype"].text(type.name()) == type.name();
  if (!holds_differences_)
    filters.at(filters.size() - 1)["id"].refuse("a single delta in the array's own type");
}

void ZarrArray::describe_version_3(const Json& header) {
  if (header["chunk_grid"]["name"].text() != "regular") header["chunk_grid"]["name"].refuse("regular");
  chunk = pair_of(header["chunk_grid"]["configuration"]["chunk_shape"], 1);
  has_ragged_text = is_text_codec(header["codecs"].at(0)["name"].text(""));
  if (!has_ragged_text) set_type(header["data_type"]);
  const Json keys = header["chunk_key_encoding"];
  const bool is_default = keys["name"].text("default") == "default";
  separator_ = keys["configuration"]["separator"].text(is_default ? "/" : ".") == "/" ? "/" : ".";
  if (is_default) prefix_ = "c" + separator_;

  const Json codecs = header["codecs"];
  if (codecs.size() != 1 || codecs.at(0)["name"].text() != "sharding_indexed") return add_codecs(codecs);
  const Json sharding = codecs.at(0)["configuration"];
  const Pair whole = std::exchange(chunk, pair_of(sharding["chunk_shape"], 1));
  if (whole[0] % chunk[0] != 0 || whole[1] % chunk[1] != 0)
    sharding["chunk_shape"].refuse("a part of the shard");
  shard_ = {{whole[0] / chunk[0], whole[1] / chunk[1]},
            sharding["index_location"].text("end") == "start",
            sharding["index_codecs"].size() > 1};
  ChunkedRecording::check_chunk(
      label(), 16 * static_cast<double>(shard_->chunks[0]) * static_cast<double>(shard_->chunks[1]));
  add_codecs(sharding["codecs"]);
}

void ZarrArray::add_codecs(const Json& codecs) {
  for (std::size_t index = has_ragged_text ? 1 : 0; index < codecs.size(); ++index) {
    const Json name = codecs.at(index)["name"], settings = codecs.at(index)["configuration"];
    if (name.text() == "transpose") {
      is_by_columns_ ^= settings["order"].at(0).whole(0, 1) == 1;
    } else if (name.text() == "bytes") {
      if (settings["endian"].text("little") != "little") settings["endian"].refuse("little");
    } else if (name.text() == "crc32c" && !has_checksum_) {
      has_checksum_ = true;
    } else if (compression_named(name.text()) && !compression_ && !has_checksum_) {
      compression_ = compression_named(name.text());
    } else {
      name.refuse("one of transpose, bytes, a single blosc, zstd or gzip, and crc32c, in that order");
    }
  }
}

void ZarrArray::check_readable() const {
  if (compression_) check_available(*compression_, label());
}

void ZarrArray::fail_damaged(Pair index) const {
  fail(ErrorCode::format, "{} is cut short or damaged in the chunk from row {} and column {}", label(),
       index[0] * chunk[0], index[1] * chunk[1]);
}

std::optional<ZarrArray::Pair> ZarrArray::index_named(std::string_view name) const {
  if (!name.starts_with(prefix_)) return std::nullopt;
  std::string_view rest = name.substr(prefix_.size());
  const auto row = parse_number<std::uint64_t>(take_until(rest, separator_));
  const Pair index{row.value_or(0), parse_number<std::uint64_t>(rest).value_or(0)};
  return index[0] < shape[0] && index[1] < shape[1] && name == file_name(index) ? std::optional(index)
                                                                                : std::nullopt;
}

std::string ZarrArray::file_name(Pair index) const {
  return prefix_ + std::to_string(index[0]) + (dimensions_ == 2 ? separator_ + std::to_string(index[1]) : "");
}

std::span<std::byte> ZarrArray::shard_list(const InputFile& file, Pair index, Room& room) const {
  const std::uint64_t bytes =
      sizeof(Pair) * shard_->chunks[0] * shard_->chunks[1] + (shard_->has_checksum ? 4 : 0);
  if (bytes > file.size()) fail_damaged(index);
  const auto list = room.take(bytes);
  file.read(shard_->has_index_first ? 0 : file.size() - bytes, list);
  if (shard_->has_checksum && !matches_crc32c(list)) fail_damaged(index);
  return list;
}

ChunkGrid ZarrArray::grid() const try {
  namespace fs = std::filesystem;
  ChunkGrid grid{static_cast<std::int64_t>(shape[0]), static_cast<std::int64_t>(chunk[0]), chunk_columns()};
  const Pair in_file = shard_ ? shard_->chunks : Pair{1, 1};
  Room room;
  for (fs::recursive_directory_iterator entry(folder_, fs::directory_options::follow_directory_symlink), end;
       entry != end; ++entry) {
    if (separator_ != "/" || entry.depth() >= 2) entry.disable_recursion_pending();
    const auto index = index_named(entry->path().lexically_relative(folder_).generic_string());
    if (!index || !entry->exists()) continue;
    const Pair first{(*index)[0] * in_file[0], (*index)[1] * in_file[1]};
    const auto list = shard_ ? shard_list({"", entry->path()}, first, room) : std::span<std::byte>();
    for (std::uint64_t place = 0; place < in_file[0] * in_file[1]; ++place) {
      std::uint64_t position = 0;
      if (shard_) std::memcpy(&position, &list[sizeof(Pair) * place], sizeof position);
      if (position == UINT64_MAX) continue;
      if (grid.present.size() == ChunkGrid::max_chunks)
        fail(ErrorCode::format, "{} has more than {} chunks; save it in larger ones", label(),
             ChunkGrid::max_chunks);
      grid.present.push_back({first[0] + place / in_file[1], first[1] + place % in_file[1]});
    }
  }
  return grid;
} catch (const std::filesystem::filesystem_error& error) {
  fail(ErrorCode::read, "{} cannot be listed: {}", label(), error.code().message());
}

std::size_t ZarrArray::max_chunk_bytes() const {
  return has_ragged_text ? std::size_t{16} << 20 : chunk[0] * chunk[1] * item_bytes();
}

std::optional<std::span<std::byte>> ZarrArray::packed_chunk(Pair index, Room& room) const {
  const Pair in_file = shard_ ? shard_->chunks : Pair{1, 1};
  const std::string name = file_name({index[0] / in_file[0], index[1] / in_file[1]});
  if (!exists_at(folder_ / name)) return std::nullopt;
  const InputFile file("", folder_ / name);
  Pair place{0, file.size()};
  if (shard_) {
    const auto list = shard_list(file, index, room);
    std::memcpy(place.data(),
                &list[sizeof place * (index[0] % in_file[0] * in_file[1] + index[1] % in_file[1])],
                sizeof place);
    if (place[0] == UINT64_MAX) return std::nullopt;
  }
  // No codec expands a chunk by more than an eighth plus 4 KiB.
  const std::uint64_t max_bytes = max_chunk_bytes() / 8 * 9 + 4096;
  if (place[1] > std::min(max_bytes, file.size()) || place[0] > file.size() - place[1]) fail_damaged(index);
  const auto packed = room.take(place[1]);
  file.read(place[0], packed);
  if (has_checksum_ && !matches_crc32c(packed)) fail_damaged(index);
  return packed.first(packed.size() - (has_checksum_ ? 4 : 0));
}

// A chunk is a count, and then each string after its length. Both numbers have four bytes.
std::vector<std::string> ZarrArray::ragged_texts() const {
  if (shape[1] != 1) fail(ErrorCode::format, "{} must hold one string in each row", label());
  constexpr std::size_t longest = 1024;
  std::vector<std::string> texts(shape[0]);
  Workspace workspace;
  for (std::uint64_t first = 0; first < shape[0]; first += chunk[0]) {
    const Pair index{first / chunk[0], 0};
    auto rest = packed_chunk(index, workspace.one);
    if (!rest) continue;
    if (compression_) rest = decompress_up_to(*compression_, *rest, workspace.other.take(max_chunk_bytes()));
    const auto take = [&](std::size_t bytes) {
      if (!rest || bytes > std::min(rest->size(), longest)) fail_damaged(index);
      return reinterpret_cast<const char*>(std::exchange(*rest, rest->subspan(bytes)).data());
    };
    take(4);
    for (std::uint64_t row = first; row < std::min(first + chunk[0], shape[0]); ++row) {
      std::uint32_t length = 0;
      std::memcpy(&length, take(sizeof length), sizeof length);
      texts[row].assign(take(length), length);
    }
  }
  return texts;
}

bool ZarrArray::read(std::uint64_t first_row, std::uint64_t chunk_column, std::span<std::byte> to,
                     Workspace& workspace) const {
  const Pair index{first_row / chunk[0], chunk_column};
  const std::size_t item = item_bytes(), chunk_bytes = chunk[0] * chunk[1] * item,
                    row_bytes = shape[1] * item;
  const std::size_t rows = to.size() / row_bytes, first_column = chunk_column * chunk[1];
  const std::size_t columns = std::min(chunk[1], shape[1] - first_column);
  const auto packed = packed_chunk(index, workspace.one);
  if (!packed) {
    for (std::size_t row = 0; row < rows; ++row) {
      fill_with(to.subspan(row * row_bytes + first_column * item, columns * item), type, fill_);
    }
    return false;
  }
  const bool by_columns = is_by_columns_ && chunk[1] > 1 && characters == 0;
  const bool is_all = compression_ && !by_columns && chunk[1] == shape[1] && to.size() == chunk_bytes;
  const auto items = is_all ? to : compression_ ? workspace.other.take(chunk_bytes) : *packed;
  if (compression_ ? !decompress(*compression_, *packed, items) : items.size() != chunk_bytes)
    fail_damaged(index);
  if (holds_differences_) sum_differences(items, type.sample_format(label()), 1);
  if (is_all) return true;
  const std::size_t row_step = by_columns ? item : chunk[1] * item;
  interleave({&items[first_row % chunk[0] * row_step], row_step, by_columns ? chunk[0] * item : item},
             &to[first_column * item], row_bytes, rows, columns, item);
  return true;
}

}  // namespace dsp
