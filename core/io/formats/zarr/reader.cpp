// Reads Zarr: a SpikeInterface recording, with a stream for each of its segments, or any array of frames by
// channels.

#include "core/io/formats/spikeinterface/reader.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/zarr/array.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

class ZarrRecording final : public ChunkedRecording {
 public:
  /// `is_sparse` says which columns of chunks may lack a chunk that is read.
  ZarrRecording(ZarrArray array, Signal signal, SampleFormat format, std::vector<bool> is_sparse)
      : ChunkedRecording(std::move(signal), format, static_cast<std::int64_t>(array.shape[0])),
        array_(std::move(array)),
        is_sparse_(std::move(is_sparse)) {}

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    return slab_in_chunks(frame, static_cast<std::int64_t>(array_.chunk[0]));
  }
  [[nodiscard]] std::size_t parts() const override { return array_.chunk_columns(); }

  void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
              Workspace& workspace) const override {
    if (!array_.read(slab.first, part, to, workspace) && !is_sparse_[part])
      fail(ErrorCode::read, "{} lacks a chunk at frame {}", array_.label(), slab.first);
  }

  ZarrArray array_;
  std::vector<bool> is_sparse_;
};

ChannelProperty property_in_zarr(const fs::path& folder) {
  if (!ZarrArray::is_at(folder)) return {};
  const ZarrArray array(folder);
  if (array.shape[0] > limits::channels || array.shape[1] > 3 ||
      array.shape[0] * array.shape[1] * array.item_bytes() > limits::parameter_file_bytes) {
    fail(ErrorCode::format, "{} is too large for a property of channels", array.label());
  }
  const std::size_t row_bytes = array.shape[1] * array.item_bytes();
  std::vector<std::byte> items(array.shape[0] * row_bytes);
  Workspace workspace;
  for (std::uint64_t row = 0; row < array.shape[0]; row += array.chunk[0]) {
    const auto rows =
        std::span(items).subspan(row * row_bytes, std::min(array.chunk[0], array.shape[0] - row) * row_bytes);
    for (std::uint64_t column = 0; column < array.chunk_columns(); ++column)
      array.read(row, column, rows, workspace);
  }
  return ChannelProperty::from(items, array.type, array.characters);
}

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
      return property_in_zarr(name == "channel_ids" ? root / name : root / "properties" / name);
    } catch (const Error& error) {
      // Names may be strings of a kind that only Python reads, and no result depends on them.
      if (!name.starts_with("channel_")) throw;
      logger.inform(fmt::format("{}; the channels do without those names", error.what()));
      return ChannelProperty();
    }
  };
  describe_as_spikeinterface(properties, attributes[attributes["probegroup"] ? "probegroup" : "probe"],
                             root.string(), options, format, signal, logger);
  return signal;
}

std::optional<std::size_t> segment_of(const fs::path& array) {
  const std::string name = array.filename();
  const auto above =
      name.starts_with("traces_seg") ? ZarrArray::attributes(array.parent_path()) : std::nullopt;
  return above && (*above)["sampling_frequency"] ? trailing_number(name) : std::nullopt;
}

/// The times of a segment's frames, if the recording has any.
StoredClock<double> zarr_times(const fs::path& folder) {
  if (!ZarrArray::is_at(folder)) return {};
  const ZarrArray array(folder);
  if (array.characters > 0 || array.type != NpyType{'f', 8} || array.shape[1] != 1)
    fail(ErrorCode::format, "{} does not hold one time in float64 for each frame", array.label());
  const std::shared_ptr<const Recording> times = std::make_shared<ZarrRecording>(
      array, Signal{{}, ChannelTable(1)}, SampleFormat::f64, std::vector{false});
  return {array.label(), times->frames(), [times](std::int64_t first, std::span<double> to) {
            times->read_stored(first, std::as_writable_bytes(to));
          }};
}

Metadata zarr_metadata(const fs::path& root, std::size_t segment) {
  ChannelProperty ids;
  try {
    ids = property_in_zarr(root / "channel_ids");
  } catch (const Error&) {
    // They are strings of a kind that only Python reads.
    ids = {};
  }
  const std::vector<double> starts_s = property_in_zarr(root / "t_starts").numbers;
  return spikeinterface_metadata(ids, (*ZarrArray::attributes(root))["annotations"]["is_filtered"],
                                 segment < starts_s.size() ? starts_s[segment] : NAN,
                                 zarr_times(root / fmt::format("times_seg{}", segment)));
}

std::unique_ptr<Recording> open_zarr(const fs::path& folder, const OpenOptions& options,
                                     const Logger& logger) {
  ZarrArray array(folder);
  if (array.characters > 0) fail(ErrorCode::format, "{} holds text, not samples", array.label());
  if (array.shape[1] > limits::channels) {
    fail(ErrorCode::format, "{} holds an array of {} x {}; it must be frames by 1 to {} channels",
         array.label(), array.shape[0], array.shape[1], limits::channels);
  }
  const SampleFormat format = array.type.sample_format(array.label());
  const std::size_t channels = checked_channels(array.label(), array.shape[1]);
  if (options.needs_data) array.check_readable();
  Signal signal;
  const auto frames = static_cast<std::int64_t>(array.shape[0]);
  std::vector<StoredSegment> segments{{{0, frames}}};
  if (const auto segment = segment_of(folder)) {
    const fs::path root = folder.parent_path();
    signal =
        spikeinterface_zarr_signal(root, *ZarrArray::attributes(root), channels, format, options, logger);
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
  const PresentFrames present = frames_in_chunks(array.grid(), array.label(), options, logger);
  auto stored =
      std::make_unique<ZarrRecording>(std::move(array), std::move(signal), format, present.is_sparse);
  const auto segment = segment_of(folder);
  return with_metadata(place_segments(place_segments(std::move(stored), present.segments), segments),
                       segment ? zarr_metadata(folder.parent_path(), *segment) : Metadata{});
}

FoundStream zarr_stream(const fs::path& array, const fs::path& place, std::string name) {
  if (const auto segment = segment_of(array)) name = fmt::format("segment{}", *segment);
  return {std::move(name), place, {array}, std::bind_front(open_zarr, array)};
}

bool is_zarr_folder(const fs::path& folder) {
  return exists_at(folder / ".zarray") || exists_at(folder / ".zgroup") || exists_at(folder / "zarr.json");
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
  const fs::path name = location.filename();
  const bool is_header = name == ".zarray" || name == ".zgroup" || name == ".zattrs" || name == "zarr.json";
  const fs::path folder = is_header ? fs::absolute(location).parent_path() : location;
  if (!is_zarr_folder(folder)) return {};
  if (ZarrArray::is_at(folder)) return {zarr_stream(folder, folder, "")};
  std::vector<FoundStream> streams;
  find_arrays(folder, folder, 4, streams);
  if (streams.empty())
    fail(ErrorCode::format, "{} is a Zarr group without an array of samples", folder.string());
  return streams;
}

}  // namespace dsp
