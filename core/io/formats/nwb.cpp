// Reads NWB files in HDF5. Each ElectricalSeries is a stream, whose channels are rows of the file's
// electrodes table.

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/layouts/absent_chunks.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/libraries/hdf5.h"

namespace dsp {
namespace {

using Hdf5 = std::shared_ptr<const Hdf5Object>;

class NwbSeries final : public ChunkedRecording {
 public:
  NwbSeries(Hdf5 data, Signal signal, SampleFormat format, std::int64_t frames)
      : ChunkedRecording(std::move(signal), format, frames), data_(std::move(data)) {
    const std::vector<std::uint64_t> chunk = data_->chunk_shape();
    auto chunk_bytes = static_cast<double>(traits(format).bytes);
    for (const std::uint64_t size : chunk) chunk_bytes *= static_cast<double>(size);
    check_chunk(data_->label(), chunk_bytes);
    // A slab is whole rows of chunks, so that no chunk is decompressed twice, and at least 1 MiB, to amortise
    // the call.
    constexpr std::size_t min_bytes = std::size_t{1} << 20;
    const std::uint64_t row = chunk.empty() ? 1 : std::max<std::uint64_t>(chunk[0], 1);
    slab_frames_ = static_cast<std::int64_t>(row * (1 + min_bytes / frame_bytes() / row));
  }

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    return slab_in_chunks(frame, slab_frames_);
  }
  void unpack(FrameSpan slab, std::size_t /*part*/, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    data_->read(slab.first, *NpyType::of(format()), to);
  }

  Hdf5 data_;
  std::int64_t slab_frames_ = 1;
};

/// Reads one value for each channel. Empty if the dataset is absent, not one-dimensional, or longer than the
/// limit on channels.
ChannelProperty nwb_column(const Hdf5& dataset) {
  const std::vector<std::uint64_t> shape = dataset ? dataset->shape() : std::vector<std::uint64_t>();
  if (shape.size() != 1 || shape[0] == 0 || shape[0] > limits::channels) return {};
  if (!dataset->type()) return {{}, dataset->texts()};
  std::vector<double> numbers(shape[0]);
  dataset->read(0, {'f', 8}, std::as_writable_bytes(std::span(numbers)));
  return {numbers};
}

/// A series has either a rate, or a timestamp for each frame.
Timing nwb_timing(const Hdf5Object& series, std::int64_t frames, const OpenOptions& options,
                  const Logger& logger) {
  if (const Hdf5 start = series.member("starting_time"))
    return {start->number_attribute("rate").value_or(0), {{{0, frames}}}};
  const Hdf5 times = series.member("timestamps");
  if (!times || times->shape().size() != 1) return {0, {{{0, frames}}}};
  const auto read = [&](std::int64_t first, std::span<double> to) {
    times->read(first, {'f', 8}, std::as_writable_bytes(to));
  };
  return timing_by_timestamps({times->label(), static_cast<std::int64_t>(times->shape()[0]), read}, frames,
                              options, logger);
}

Metadata nwb_metadata(const Hdf5Object& series) {
  const Hdf5 start = series.member("starting_time"), times = start ? start : series.member("timestamps");
  if (!times || !times->type() || times->shape().size() > 1 ||
      times->shape() == std::vector<std::uint64_t>{0})
    return {};
  double start_s = 0;
  times->read(0, {'f', 8}, std::as_writable_bytes(std::span(&start_s, 1)));
  return {start_s};
}

void describe_nwb_electrodes(const Hdf5Object& root, const Hdf5Object& series, Signal& signal) {
  const std::vector<double> rows = nwb_column(series.member("electrodes")).numbers;
  if (rows.size() != signal.channels()) {
    fail(ErrorCode::format, "{} has {} channels for {} electrodes; its data must be frames by channels",
         series.label(), signal.channels(), rows.size());
  }
  const auto column = [&](const std::string& name) {
    const ChannelProperty all = nwb_column(root.member("general/extracellular_ephys/electrodes/" + name));
    ChannelProperty chosen;
    for (std::size_t index = 0; all.size() > 0 && index < rows.size(); ++index) {
      if (!(rows[index] >= 0 && rows[index] < static_cast<double>(all.size()))) {
        fail(ErrorCode::format, "{} names electrode {} of {}", series.label(), rows[index], all.size());
      }
      const auto row = static_cast<std::size_t>(rows[index]);
      all.texts.empty() ? chosen.numbers.push_back(all.numbers[row]) : chosen.texts.push_back(all.texts[row]);
    }
    return chosen;
  };
  // x, y and z are places in the brain; those on the probe are rel_x, rel_y and rel_z.
  const auto places = [&] {
    const std::vector<double> x = column("rel_x").numbers, y = column("rel_y").numbers,
                              z = column("rel_z").numbers;
    ChannelProperty all;
    for (std::size_t index = 0; index < std::min(x.size(), y.size()); ++index) {
      all.numbers.insert(all.numbers.end(),
                         {x[index], y[index], z.empty() || std::isnan(z[index]) ? 0 : z[index]});
    }
    return all;
  };
  const ChannelProperties properties = [&](const std::string& name) -> ChannelProperty {
    if (name == "location") return places();
    if (name == "group") return column("group_name");
    if (name == "channel_ids") return column("id");
    return name == "channel_name" || name == "inter_sample_shift" ? column(name) : ChannelProperty();
  };
  apply_channel_properties(properties, series.label(), signal);
}

std::unique_ptr<Recording> open_nwb_data(const Hdf5& data, Signal signal, SampleFormat format,
                                         const OpenOptions& options, const Logger& logger) {
  const std::uint64_t frames = data->shape()[0], frame_bytes = signal.channels() * traits(format).bytes;
  // Contiguous data is read directly from the file, because HDF5 would use only one thread.
  if (const auto place = data->plain_place(*NpyType::of(format))) {
    InputFile file("", place->first);
    if (place->second > file.size() || frames > (file.size() - place->second) / frame_bytes) {
      fail(ErrorCode::format, "{} claims {} frames, which is more than the file holds", data->label(),
           frames);
    }
    return open_interleaved(std::move(file),
                            {std::move(signal), format, place->second, "", frames * frame_bytes}, logger);
  }
  auto stored = std::make_unique<NwbSeries>(data, std::move(signal), format, frames);
  const std::vector<std::uint64_t> chunk = data->chunk_shape();
  auto written = chunk.empty() ? std::nullopt : data->written_chunks(ChunkGrid::max_chunks);
  if (!written) return stored;
  ChunkGrid grid{stored->frames(), static_cast<std::int64_t>(chunk[0]),
                 chunk.size() == 2 ? (stored->signal().channels() - 1) / chunk[1] + 1 : 1,
                 std::move(*written)};
  return place_segments(std::move(stored),
                        frames_in_chunks(std::move(grid), data->label(), options, logger).segments);
}

std::unique_ptr<Recording> open_nwb(const Hdf5& root, const std::string& path, const OpenOptions& options,
                                    const Logger& logger) {
  const Hdf5 series = root->member(path), data = series->member("data");
  const std::vector<std::uint64_t> shape = data ? data->shape() : std::vector<std::uint64_t>();
  if (shape.empty() || shape.size() > 2 || shape[0] > std::uint64_t{1} << 53 || !data->type()) {
    fail(ErrorCode::format, "{} has no data that is numbers in frames by channels", series->label());
  }
  const std::size_t channels = checked_channels(data->label(), shape.size() == 2 ? shape[1] : 1);
  // HDF5 converts types that are not among our sample formats to float64.
  const bool is_wide = data->type()->bytes == 8 || data->type() == NpyType{'u', 4};
  const SampleFormat format = is_wide ? SampleFormat::f64 : data->type()->sample_format(data->label());
  const auto [rate_hz, segments] = nwb_timing(*series, static_cast<std::int64_t>(shape[0]), options, logger);
  Signal signal =
      signal_from_options(series->label(), {.rate_hz = options.rate_hz}, static_cast<std::int64_t>(channels),
                          format, rate_hz > 0 ? std::optional(rate_hz) : std::nullopt);
  describe_nwb_electrodes(*root, *series, signal);

  // Volts are count * conversion * channel_conversion + offset.
  const std::vector<double> factors = nwb_column(series->member("channel_conversion")).numbers;
  if (!factors.empty() && factors.size() != channels) {
    fail(ErrorCode::format, "{} has {} of channel_conversion for {} channels", series->label(),
         factors.size(), channels);
  }
  const double conversion = data->number_attribute("conversion").value_or(1);
  const double offset = data->number_attribute("offset").value_or(0);
  for (std::size_t index = 0; index < channels; ++index) {
    signal.table[index].gain = 1e6 * conversion * (factors.empty() ? 1 : factors[index]);
    signal.table[index].offset = 1e6 * offset;
  }
  return with_metadata(
      place_segments(open_nwb_data(data, std::move(signal), format, options, logger), segments),
      nwb_metadata(*series));
}

/// Collects the paths of series. They lie in /acquisition, in a container there, or in a module of
/// /processing.
void find_series(const Hdf5& group, const std::string& path, int depth, std::vector<std::string>& found,
                 std::size_t& budget) {
  if (!group || budget == 0) return;
  --budget;
  if (group->text_attribute("neurodata_type") == "ElectricalSeries") return found.push_back(path);
  if (depth == 0) return;
  for (const std::string& name : group->members()) {
    find_series(group->member(name), fmt::format("{}/{}", path, name), depth - 1, found, budget);
  }
}

}  // namespace

std::vector<FoundStream> find_nwb(const std::filesystem::path& location) {
  std::error_code ignored;
  if (extension_of(location) != ".nwb" || std::filesystem::is_directory(location, ignored)) return {};
  const std::string label = InputFile("location", location).label();
  const Hdf5 root = Hdf5Object::open(location, label);
  std::vector<std::string> paths;
  // Limits the search, because links can form cycles.
  std::size_t budget = 20000;
  for (const char* top : {"acquisition", "processing"}) find_series(root->member(top), top, 3, paths, budget);
  if (paths.empty())
    fail(ErrorCode::format, "{} has no ElectricalSeries in acquisition or processing", label);
  std::vector<FoundStream> streams;
  streams.reserve(paths.size());
  for (const std::string& path : paths) {
    streams.push_back({path, location, {location}, std::bind_front(open_nwb, root, path)});
  }
  return streams;
}

}  // namespace dsp
