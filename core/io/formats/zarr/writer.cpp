#include "core/io/formats/zarr/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "core/base/error.h"
#include "core/base/os/permissions.h"
#include "core/base/text.h"
#include "core/device/device.h"
#include "core/io/formats/companions.h"
#include "core/io/formats/zarr/array.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/libraries/compression.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

std::string zarr_group() { return JsonValue(JsonObject{{"zarr_format", 2}}).line(); }

std::string zarr_array(const JsonList& shape, const JsonList& chunks, const std::string& type,
                       const JsonValue& compressor) {
  const JsonObject array{
      {"zarr_format", 2},   {"shape", shape},
      {"chunks", chunks},   {"dtype", type},
      {"order", "C"},       {"compressor", compressor},
      {"filters", nullptr}, {"fill_value", type.starts_with("<U") ? JsonValue("") : JsonValue(0)}};
  return JsonValue(array).line();
}

/// The probe in probeinterface's layout. Nothing unless each channel has a position of its own, which
/// SpikeInterface requires.
std::optional<JsonValue> probe_group(const ChannelTable& table) {
  const bool is_flat = std::ranges::all_of(
      table, [](const Channel& each) { return each.position && each.position->z_um == 0; });
  std::set<std::array<double, 3>> taken;
  JsonList positions, shanks, wiring;
  for (const Channel& channel : table) {
    if (!channel.position) return std::nullopt;
    const auto [x, y, z] = *channel.position;
    if (!taken.insert({x, y, z}).second) return std::nullopt;
    positions.emplace_back(is_flat ? JsonList{x, y} : JsonList{x, y, z});
    shanks.emplace_back(std::to_string(channel.group.value_or(0)));
    wiring.emplace_back(wiring.size());
  }
  const auto for_each = [&](const JsonValue& value) { return JsonList(table.size(), value); };
  const JsonList axes =
      is_flat ? JsonList{JsonList{1, 0}, JsonList{0, 1}} : JsonList{JsonList{1, 0, 0}, JsonList{0, 1, 0}};
  // probeinterface requires the contacts' shapes, which the channel table does not hold.
  const JsonValue probe = JsonObject{{"ndim", is_flat ? 2 : 3},
                                     {"si_units", "um"},
                                     {"annotations", JsonObject{}},
                                     {"contact_annotations", JsonObject{}},
                                     {"contact_positions", positions},
                                     {"shank_ids", shanks},
                                     {"device_channel_indices", wiring},
                                     {"contact_plane_axes", for_each(axes)},
                                     {"contact_shapes", for_each("circle")},
                                     {"contact_shape_params", for_each(JsonObject{{"radius", 5}})}};
  return JsonValue(JsonObject{{"probes", JsonList{probe}}});
}

/// Whether an entry of a Zarr group is part of a recording in SpikeInterface's layout.
bool is_recording_part(const std::string& name) {
  constexpr std::array<std::string_view, 8> names{".zattrs",   ".zgroup",     ".zmetadata", ".DS_Store",
                                                  "zarr.json", "channel_ids", "properties", "t_starts"};
  return std::ranges::count(names, name) > 0 || name.starts_with("traces_seg") ||
         name.starts_with("times_seg") || (name.starts_with('.') && name.ends_with(".part"));
}

class ZarrWriter final : public Writer {
 public:
  ZarrWriter(const Destination& destination, const Signal& signal, SampleFormat format,
             const WriterContext& context)
      : Writer(signal.channels() * traits(format).bytes),
        folder_(destination.path),
        permissions_(os::permissions_of(folder_ / ".zgroup")),
        channels_(signal.channels()),
        type_(*NpyType::of(format)),
        device_(context.device ? context.device->shared_from_this() : nullptr),
        chunk_frames_(chunk_frames_for(signal.rate)),
        packed_(std::min(device_ ? device_->host_threads().count() : 1, max_chunks_held)) {
    std::error_code ignored;
    for (const fs::path& entry : folder_entries(folder_, SIZE_MAX)) {
      if (entry.filename() != ".zattrs") fs::remove_all(entry, ignored);
    }
    put(".zgroup", zarr_group());
    if (!probe_group(signal.table) &&
        std::ranges::any_of(signal.table, [](const Channel& one) { return one.position.has_value(); }))
      context.logger.warn(
          "SpikeInterface will find no probe in the Zarr folder, since not every channel has a position "
          "of its own; for that, write only the electrodes that have");
    put_properties(signal, context.metadata);
    if (const double start_s = context.metadata.time_s(context.first_frame, signal.rate); start_s != 0)
      put_list<double>("t_starts", "<f8", std::array{start_s});
    put_shape();
  }

  void close() override { flush(true); }

 private:
  static constexpr int max_chunks_held = 16;

  /// A chunk is one second long, but at least 64 KiB, to be worth a file, and at most 8 MiB, since each
  /// thread holds one.
  [[nodiscard]] std::size_t chunk_frames_for(Rate rate) const {
    constexpr std::size_t min_bytes = std::size_t{64} << 10, max_bytes = std::size_t{8} << 20;
    return std::clamp<std::size_t>(rate.rounded(), min_bytes / row_bytes(), max_bytes / row_bytes());
  }

  /// Writes a file in the folder. The constructor has cleared the folder, so anything in it may be
  /// overwritten.
  void put(const fs::path& name, std::string_view bytes) const {
    std::error_code ignored;
    fs::create_directories((folder_ / name).parent_path(), ignored);
    write_text({"", folder_ / name, true}, bytes);
    if (permissions_) os::set_permissions(folder_ / name, *permissions_);
  }

  template <class Item>
  void put_list(const fs::path& name, const std::string& type, std::span<const Item> items) const {
    put(name / "0", {reinterpret_cast<const char*>(items.data()), items.size_bytes()});
    const std::size_t count = items.size() / std::max<std::size_t>(npy_characters(type), 1);
    put(name / ".zarray", zarr_array({count}, {count}, type, nullptr));
  }

  void put_texts(const fs::path& name, const std::vector<std::string>& texts) const {
    std::size_t longest = 1;
    for (const std::string& text : texts) longest = std::max(longest, code_points(text).size());
    std::u32string all;
    for (const std::string& text : texts) {
      const std::u32string points = code_points(text);
      all.append(points).append(longest - points.size(), U'\0');
    }
    put_list<char32_t>(name, fmt::format("<U{}", longest), all);
  }

  /// The original's ids, or else the names, or the indices where those are not unique.
  void put_ids(const ChannelTable& table, const Metadata& metadata) const {
    std::vector<std::string> ids = metadata.ids_of(table);
    if (!ids.empty() && metadata.has_integer_ids) {
      std::vector<std::int64_t> numbers;
      for (const std::string& id : ids) numbers.push_back(parse_number<std::int64_t>(id).value_or(0));
      return put_list<std::int64_t>("channel_ids", "<i8", numbers);
    }
    if (ids.empty()) std::ranges::transform(table, std::back_inserter(ids), &Channel::name);
    if (std::set(ids.begin(), ids.end()).size() != ids.size()) {
      for (std::size_t index = 0; index < ids.size(); ++index) ids[index] = std::to_string(index);
    }
    put_texts("channel_ids", ids);
  }

  void put_properties(const Signal& signal, const Metadata& metadata) const {
    std::vector<std::string> names;
    std::vector<double> gains, offsets, shifts;
    std::vector<std::int64_t> groups;
    for (const Channel& channel : signal.table) {
      const double microvolts = microvolts_in(channel.unit).value_or(1);
      names.push_back(channel.name);
      gains.push_back(channel.gain * microvolts);
      offsets.push_back(channel.offset * microvolts);
      shifts.push_back(channel.delay_s * signal.rate.hz());
      groups.push_back(channel.group.value_or(0));
    }
    put_ids(signal.table, metadata);
    put("properties/.zgroup", zarr_group());
    put_texts("properties/channel_name", names);
    put_list<double>("properties/gain_to_uV", "<f8", gains);
    put_list<double>("properties/offset_to_uV", "<f8", offsets);
    put_list<double>("properties/inter_sample_shift", "<f8", shifts);
    put_list<std::int64_t>("properties/group", "<i8", groups);
  }

  void put_shape() const {
    const JsonObject blosc{
        {"id", "blosc"}, {"cname", "zstd"}, {"clevel", blosc_level}, {"shuffle", 2}, {"blocksize", 0}};
    put("traces_seg0/.zarray",
        zarr_array({frames_, channels_}, {chunk_frames_, channels_}, type_.name(), blosc));
  }

  void write_rows(std::span<const std::byte> rows) override {
    const auto room = held_.take(packed_.size() * chunk_frames_ * row_bytes());
    while (!rows.empty()) {
      const std::size_t count = std::min(rows.size(), room.size() - held_bytes_);
      std::copy_n(rows.data(), count, &room[held_bytes_]);
      held_bytes_ += count;
      rows = rows.subspan(count);
      // Also flushes each second, so that a crash loses little of a slow stream.
      if (held_bytes_ == room.size() || Clock::now() - last_flush_ > std::chrono::seconds(1)) flush(false);
    }
  }

  void flush(bool is_last) {
    const std::size_t chunk_bytes = chunk_frames_ * row_bytes();
    // Resetting `held_bytes_` first means that after a failure no later frames are written in place of the
    // lost ones.
    const std::size_t held = std::exchange(held_bytes_, 0),
                      bytes = is_last ? held : held - held % chunk_bytes;
    const std::size_t chunks = (bytes + chunk_bytes - 1) / chunk_bytes;
    const auto room = held_.take(packed_.size() * chunk_bytes);
    std::ranges::fill(room.subspan(bytes, chunks * chunk_bytes - bytes), std::byte{});
    std::vector<std::span<std::byte>> packed(chunks);
    const auto compress = [&](std::size_t first, std::size_t end) {
      for (std::size_t chunk = first; chunk < end; ++chunk) {
        packed[chunk] = compress_with_blosc(room.subspan(chunk * chunk_bytes, chunk_bytes), type_.bytes,
                                            packed_[chunk].take(chunk_bytes + blosc_overhead_bytes));
      }
    };
    device_ ? device_->host_threads().for_each_run(chunks, compress) : compress(0, chunks);
    for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
      put(fmt::format("traces_seg0/{}.0", frames_ / chunk_frames_),
          {reinterpret_cast<const char*>(packed[chunk].data()), packed[chunk].size()});
      frames_ += std::min(chunk_bytes, bytes - chunk * chunk_bytes) / row_bytes();
      put_shape();
      last_flush_ = Clock::now();
    }
    if (bytes > 0) std::copy_n(room.data() + bytes, held - bytes, room.data());
    held_bytes_ = held - bytes;
  }

  using Clock = std::chrono::steady_clock;

  fs::path folder_;
  /// Those of the files that were replaced.
  std::optional<os::Permissions> permissions_;
  std::size_t channels_;
  NpyType type_;
  std::shared_ptr<Device> device_;
  std::size_t chunk_frames_;
  /// One for each chunk that is held.
  std::vector<Room> packed_;
  Room held_;
  std::size_t held_bytes_ = 0;
  /// The frames on disk.
  std::uint64_t frames_ = 0;
  Clock::time_point last_flush_ = Clock::now();
};

}  // namespace

void check_zarr_destination(const Destination& destination) {
  const std::string label = file_label(destination.property, destination.path);
  check_available(Compression::blosc, label);
  if (!exists_at(destination.path)) return destination.check();
  if (is_claimed(destination.path)) {
    fail(ErrorCode::write, "{} holds what this program is reading; choose another name", label);
  }
  for (const char* name : {".zattrs", ".zgroup", ".zarray", "zarr.json"}) {
    if (exists_at(destination.path / name)) {
      const bool is_array = ZarrArray::is_at(destination.path);
      for (const fs::path& entry : folder_entries(destination.path, is_array ? 0 : SIZE_MAX)) {
        if (!is_recording_part(entry.filename())) {
          fail(ErrorCode::write,
               "{} exists and holds {}, which is no part of a recording, so it is never replaced; "
               "choose another name",
               label, entry.filename().string());
        }
      }
      return Destination{destination.property, destination.path / name, destination.overwrite,
                         destination.own}
          .check();
    }
  }
  std::error_code ignored;
  if (!fs::is_directory(destination.path, ignored) || !fs::is_empty(destination.path, ignored)) {
    fail(ErrorCode::write, "{} exists and is not Zarr, so it is never replaced; choose another name", label);
  }
}

std::unique_ptr<Writer> open_zarr_writer(const Destination& destination, const Signal& signal,
                                         SampleFormat format, const WriterContext& context) {
  return std::make_unique<ZarrWriter>(destination, signal, format, context);
}

std::string zarr_attributes(const Signal& signal, const Metadata& metadata, const JsonValue& sidecar) {
  const std::optional<JsonValue> probes = probe_group(signal.table);
  const JsonObject attributes{{"sampling_frequency", signal.rate.hz()},
                              {"num_segments", 1},
                              {"annotations", JsonObject{{"is_filtered", metadata.is_filtered}}},
                              {"probegroup", probes},
                              {"probe", probes},
                              {"gst-dsp", sidecar}};
  return JsonValue(attributes).document();
}

}  // namespace dsp
