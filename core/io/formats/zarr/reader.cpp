// Reads Zarr: a SpikeInterface recording, with a stream for each of its segments, or any array of frames by
// channels.

#include "core/io/formats/spikeinterface/reader.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/zarr/contents.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

Signal spikeinterface_zarr_signal(const fs::path& root, const Json& attributes, std::size_t channels,
                                  SampleFormat format, const OpenOptions& options, const Logger& logger) {
  if (attributes["gst-dsp"]) {
    Sidecar ours = read_sidecar(attributes["gst-dsp"]);
    if (ours.signal.channels() == channels && ours.format == format) return std::move(ours.signal);
  }
  Signal signal = signal_from_options(root.string(), options, static_cast<std::int64_t>(channels), format,
                                      attributes["sampling_frequency"].positive());
  const ChannelProperties properties = [&](const std::string& name) {
    try {
      return zarr_property(name == "channel_ids" ? root / name : root / "properties" / name);
    } catch (const Error& error) {
      // Names may be strings of a kind that only Python reads, and no result depends on them.
      if (!name.starts_with("channel_")) throw;
      logger.inform(fmt::format("{}; the channels do without those names", error.what()));
      return ChannelProperty();
    }
  };
  describe_as_spikeinterface(properties, attributes[attributes["probegroup"] ? "probegroup" : "probe"], root,
                             options, format, signal, logger);
  return signal;
}

std::optional<std::size_t> segment_of(const fs::path& array) {
  const std::string name = array.filename();
  const auto above =
      name.starts_with("traces_seg") ? ZarrArray::attributes(array.parent_path()) : std::nullopt;
  return above && (*above)["sampling_frequency"] ? trailing_number(name) : std::nullopt;
}

Metadata zarr_metadata(const fs::path& root, std::size_t segment) {
  ChannelProperty ids;
  try {
    ids = zarr_property(root / "channel_ids");
  } catch (const Error&) {
    // They are strings of a kind that only Python reads.
    ids = {};
  }
  const std::vector<double> starts_s = zarr_property(root / "t_starts").numbers;
  return spikeinterface_metadata(ids, (*ZarrArray::attributes(root))["annotations"]["is_filtered"],
                                 segment < starts_s.size() ? starts_s[segment] : NAN,
                                 zarr_times(root / fmt::format("times_seg{}", segment)));
}

std::unique_ptr<Recording> open_zarr(const fs::path& folder, const OpenOptions& options,
                                     const Logger& logger) {
  ZarrArray array(folder);
  const SampleFormat format = zarr_sample_format(array);
  const auto segment = segment_of(folder);
  const fs::path root = folder.parent_path();
  const std::optional<Json> above = segment ? ZarrArray::attributes(root) : std::nullopt;
  const std::size_t channels = array.shape[1],
                    max_channels = above && (*above)["gst-dsp"] ? limits::derived_channels : limits::channels;
  if (channels == 0 || channels > max_channels) {
    fail(ErrorCode::format, "{} holds an array of {} x {}; it must be frames by 1 to {} channels",
         array.label(), array.shape[0], channels, max_channels);
  }
  Signal signal;
  const auto frames = static_cast<std::int64_t>(array.shape[0]);
  std::vector<StoredSegment> segments{{{0, frames}}};
  if (above) {
    signal = spikeinterface_zarr_signal(root, *above, channels, format, options, logger);
    segments = follow_time_vector(zarr_times(root / fmt::format("times_seg{}", *segment)), frames, options,
                                  signal, logger);
  } else {
    std::optional<double> rate_hz;
    const auto attributes = ZarrArray::attributes(folder);
    for (const char* key : {"rate", "sample_rate", "sampling_rate", "sampling_frequency"}) {
      if (attributes && (*attributes)[key].is_number()) rate_hz = (*attributes)[key].positive();
    }
    signal =
        signal_from_options(array.label(), options, static_cast<std::int64_t>(channels), format, rate_hz);
  }
  return with_metadata(
      place_segments(open_zarr_samples(std::move(array), std::move(signal), options, logger), segments),
      segment ? zarr_metadata(root, *segment) : Metadata{});
}

FoundStream zarr_stream(const fs::path& array, const fs::path& place, std::string name) {
  if (const auto segment = segment_of(array)) name = fmt::format("segment{}", *segment);
  return {std::move(name), place, {array}, std::bind_front(open_zarr, array)};
}

void find_arrays(const fs::path& group, const fs::path& root, int depth, std::vector<FoundStream>& streams) {
  constexpr std::size_t max_members = 10000;
  const bool has_segments = segment_of(group / "traces_seg0").has_value();
  for (const fs::path& member : folder_entries(group, max_members)) {
    std::error_code ignored;
    if (!is_zarr_folder(member) || (has_segments && !segment_of(member))) continue;
    if (ZarrArray::is_at(member)) {
      streams.push_back(zarr_stream(member, group, member.lexically_relative(root)));
    } else if (depth > 0 && !fs::is_symlink(member, ignored)) {
      find_arrays(member, root, depth - 1, streams);
    }
  }
}

}  // namespace

std::vector<FoundStream> find_zarr(const fs::path& location) {
  const fs::path folder = zarr_folder_of(location);
  if (folder.empty()) return {};
  if (ZarrArray::is_at(folder)) return {zarr_stream(folder, folder, "")};
  std::vector<FoundStream> streams;
  find_arrays(folder, folder, 4, streams);
  if (streams.empty())
    fail(ErrorCode::format, "{} is a Zarr group without an array of samples", folder.string());
  return streams;
}

}  // namespace dsp
