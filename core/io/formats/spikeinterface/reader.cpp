// SpikeInterface's binary folder: binary.json, a raw file for each segment, properties/*.npy and a probe.

#include "core/io/formats/spikeinterface/reader.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/file/pickle.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/planar_file.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

ChannelProperty property_in_npy(const fs::path& path) {
  const InputFile file("", path);
  file.check_small();
  const NpyHeader header = read_npy_header(file, true);
  if (header.holds_objects) {
    std::string pickle(file.size() - header.data_position, '\0');
    file.read(header.data_position, std::as_writable_bytes(std::span(pickle)));
    return {{}, unpickle_items(pickle, file.label())};
  }
  std::vector<std::byte> array(file.size() - header.data_position);
  if (array.size() / header.type.bytes / std::max<std::size_t>(header.characters, 1) > 3 * limits::channels) {
    fail(ErrorCode::format, "{} has more entries than there may be channels", file.label());
  }
  file.read(header.data_position, array);
  ChannelProperty property = ChannelProperty::from(array, header.type, header.characters);
  if (header.is_fortran_order && header.shape.size() == 2 && header.shape[0] > 0) {
    const std::vector<double> columns = property.numbers;
    const std::size_t rows = header.shape[0], width = columns.size() / rows;
    for (std::size_t index = 0; index < rows * width; ++index) {
      property.numbers[index] = columns[index % width * rows + index / width];
    }
  }
  return property;
}

/// A single value stands for all channels.
ChannelProperty property_in_json(const Json& value, std::size_t channels) {
  if (value.is_number()) return {std::vector(channels, value.number())};
  if (!value) return {};
  if (!value.at(0).is_text()) return {value.numbers()};
  ChannelProperty property;
  for (std::size_t index = 0; index < value.size(); ++index) property.texts.push_back(value.at(index).text());
  return property;
}

/// The float64 times of a segment's frames, if the recording has any: raw, or in .npy before version 0.105.
StoredClock<double> cached_times(const fs::path& folder, const Json& settings, std::size_t segment) {
  const Json raw = settings["file_timestamps_paths"].at(segment);
  const fs::path path = folder / raw.text(fmt::format("times_cached_seg{}.npy", segment));
  if (!raw && !exists_at(path)) return {};
  const auto file = std::make_shared<const InputFile>("", path);
  const NpyHeader header = raw ? NpyHeader{{'f', 8}} : read_npy_header(*file);
  if (header.type != NpyType{'f', 8})
    fail(ErrorCode::format, "{} holds {}, not times in float64", file->label(), header.type.name());
  return {file->label(), static_cast<std::int64_t>((file->size() - header.data_position) / 8),
          [file, start = header.data_position](std::int64_t first, std::span<double> to) {
            file->read(start + 8 * first, std::as_writable_bytes(to));
          }};
}

std::unique_ptr<Recording> open_binary_folder(const fs::path& folder, const Json& header, std::size_t segment,
                                              const fs::path& data, const OpenOptions& options,
                                              const Logger& logger) {
  const Json settings = header["kwargs"];
  const auto type = NpyType::named(settings["dtype"].text());
  if (!type) settings["dtype"].refuse("a little-endian type such as <i2");
  const SampleFormat format = type->sample_format(header.label());
  Signal signal = signal_from_options(header.label(), options,
                                      settings[settings["num_chan"] ? "num_chan" : "num_channels"].whole(),
                                      format, settings["sampling_frequency"].positive());
  const ChannelProperties properties = [&](const std::string& name) {
    const fs::path path = folder / "properties" / (name + ".npy");
    return exists_at(path) ? property_in_npy(path) : property_in_json(settings[name], signal.channels());
  };
  const fs::path probes = folder / (exists_at(folder / "probegroup.json") ? "probegroup.json" : "probe.json");
  describe_as_spikeinterface(properties,
                             exists_at(probes) ? Json(InputFile("", probes)) : header["probegroup"], folder,
                             options, format, signal, logger);
  if (!options.needs_data && !exists_at(data))
    return describe_absent(data, std::move(signal), format, 0, logger);

  InputFile file("", data);
  const Json offset = settings["file_offset"];
  const std::uint64_t header_bytes = offset ? offset.whole(0, static_cast<std::int64_t>(file.size())) : 0;
  const auto frames =
      static_cast<std::int64_t>((file.size() - header_bytes) / (signal.channels() * type->bytes));
  const StoredClock<double> times = cached_times(folder, settings, segment);
  const auto segments = follow_time_vector(times, frames, options, signal, logger);
  const Metadata metadata =
      spikeinterface_metadata(property_in_json(settings["channel_ids"], signal.channels()),
                              (settings["is_filtered"] ? settings : header["annotations"])["is_filtered"],
                              settings["t_starts"].at(segment).number(NAN), times);
  const bool is_planar = settings["time_axis"] && settings["time_axis"].whole(0, 1) == 1;
  auto placed = place_segments(
      is_planar ? open_planar(std::move(file), std::move(signal), format, header_bytes)
                : open_interleaved(std::move(file), {std::move(signal), format, header_bytes}, logger),
      segments);
  return with_metadata(std::move(placed), metadata);
}

}  // namespace

void describe_as_spikeinterface(const ChannelProperties& properties, const Json& probes,
                                const fs::path& folder, const OpenOptions& options, SampleFormat format,
                                Signal& signal, const Logger& logger) {
  // SpikeInterface takes unsigned counts as they are, not from the middle of their range.
  if (!options.zero) {
    for (Channel& channel : signal.table) channel.offset = 0;
  }
  const std::string label = folder.empty() ? "." : folder.string();
  SavedHistory history = read_saved_history(folder, logger);
  history.may_be_scaled = traits(format).is_float;
  const bool has_gains = apply_channel_properties(properties, label, signal, history);
  if (!has_gains && !options.gain && !traits(format).is_float)
    logger.warn(fmt::format("{} has no gain_to_uV, so a count is taken as 1 µV; set gain", label));
  if (!probes) return;
  // Groups stay as the user chose them: by probe, by shank or by tetrode.
  const ChannelTable before = signal.table;
  wire_contacts(read_probeinterface(probes), probes.label(), signal.table, logger);
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (before[index].group) signal.table[index].group = before[index].group;
  }
}

Metadata spikeinterface_metadata(const ChannelProperty& ids, const Json& is_filtered,
                                 std::optional<double> start_s, const StoredClock<double>& times) {
  Metadata metadata{
      .start_s = start_s, .is_filtered = is_filtered.number(0) != 0, .has_integer_ids = ids.texts.empty()};
  if (times.count > 0) times.read(0, std::span(&metadata.start_s.emplace(), 1));
  for (std::size_t index = 0; index < ids.size(); ++index) metadata.ids.push_back(ids.text(index));
  return metadata;
}

std::vector<StoredSegment> follow_time_vector(const StoredClock<double>& times, std::int64_t frames,
                                              const OpenOptions& options, Signal& signal,
                                              const Logger& logger) {
  StoredTiming timing = timing_by_timestamps(times, frames, options, logger);
  if (times.count > 1 && timing.rate_hz > 0) signal.rate = Rate::from_hz(timing.rate_hz);
  return std::move(timing.segments);
}

std::vector<FoundStream> find_spikeinterface(const fs::path& location) {
  const bool is_data = extension_of(location) == ".raw";
  const bool is_in_folder =
      is_data || location.filename() == "binary.json" || location.filename() == "si_folder.json";
  const fs::path folder = is_in_folder ? location.parent_path() : location;
  if (!exists_at(folder / "binary.json")) return {};
  const Json header(InputFile("", folder / "binary.json")), paths = header["kwargs"]["file_paths"];
  if (paths.size() == 0 || paths.size() > limits::channels) paths.refuse("a file for each segment");
  std::vector<FoundStream> streams;
  for (std::size_t segment = 0; segment < paths.size(); ++segment) {
    const fs::path data = folder / paths.at(segment).text();
    if (is_data && data.filename() != location.filename()) continue;
    streams.push_back({fmt::format("segment{}", segment),
                       folder,
                       {data, folder / "binary.json"},
                       std::bind_front(open_binary_folder, folder, header, segment, data)});
  }
  return streams;
}

}  // namespace dsp
