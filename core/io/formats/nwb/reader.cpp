// Reads NWB files, in HDF5 or Zarr. Each ElectricalSeries is a stream, whose channels are rows of the file's
// electrodes table.

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/formats/nwb/node.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/zarr/array.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;
using nwb::Node, nwb::NodePointer;

/// Reads one value for each channel. Empty if the dataset is absent, not one-dimensional, or longer than the
/// limit on channels.
ChannelProperty nwb_column(const NodePointer& dataset) {
  const std::vector<std::uint64_t> shape = dataset ? dataset->shape() : std::vector<std::uint64_t>();
  return shape.size() != 1 || shape[0] == 0 || shape[0] > limits::channels ? ChannelProperty()
                                                                           : dataset->values();
}

/// A series has either a rate, or a timestamp for each frame.
StoredTiming nwb_timing(const Node& series, std::int64_t frames, const OpenOptions& options,
                        const Logger& logger) {
  if (const NodePointer start = series.member("starting_time"))
    return {start->number_attribute("rate").value_or(0), {{{0, frames}}}};
  const NodePointer times = series.member("timestamps");
  if (!times || times->shape().size() != 1) return {0, {{{0, frames}}}};
  return timing_by_timestamps(times->times(), frames, options, logger);
}

Metadata nwb_metadata(const Node& series) try {
  const NodePointer start = series.member("starting_time"),
                    node = start ? start : series.member("timestamps");
  const StoredClock<double> times = node ? node->times() : StoredClock<double>();
  if (times.count == 0) return {};
  double start_s = 0;
  times.read(0, {&start_s, 1});
  return {start_s};
} catch (const Error&) {
  // The samples can be read without a start time.
  return {};
}

/// Also sets the offsets from the table's column `offset`, in volts. SpikeInterface does too.
void describe_nwb_electrodes(const Node& root, const Node& series, Signal& signal) {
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
  const std::vector<double> offsets = column("offset").numbers;
  for (std::size_t index = 0; Channel & channel : signal.table) {
    const double offset_v = offsets.empty() ? 0 : offsets[index++];
    channel.offset = std::isnan(offset_v) ? 0 : 1e6 * offset_v;
  }
}

std::unique_ptr<Recording> open_nwb(const NodePointer& root, const std::string& path,
                                    const OpenOptions& options, const Logger& logger) {
  const NodePointer series = root->member(path), data = series->member("data");
  const std::vector<std::uint64_t> shape = data ? data->shape() : std::vector<std::uint64_t>();
  if (shape.empty() || shape.size() > 2 || shape[0] > std::uint64_t{1} << 53) {
    fail(ErrorCode::format, "{} has no data that is numbers in frames by channels", series->label());
  }
  const std::size_t channels = checked_channels(data->label(), shape.size() == 2 ? shape[1] : 1);
  const SampleFormat format = data->sample_format();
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
    if (offset != 0) signal.table[index].offset = 1e6 * offset;
  }
  return with_metadata(place_segments(data->open(std::move(signal), options, logger), segments),
                       nwb_metadata(*series));
}

/// Collects the paths of series. They lie in /acquisition, in a container there, or in a module of
/// /processing.
void find_series(const NodePointer& group, const std::string& path, int depth,
                 std::vector<std::string>& found, std::size_t& budget) {
  if (!group || budget == 0) return;
  --budget;
  if (group->text_attribute("neurodata_type") == "ElectricalSeries") return found.push_back(path);
  if (depth == 0) return;
  for (const std::string& name : group->members()) {
    find_series(group->member(name), fmt::format("{}/{}", path, name), depth - 1, found, budget);
  }
}

std::vector<FoundStream> nwb_streams(const NodePointer& root, const fs::path& place,
                                     const std::string& label) {
  std::vector<std::string> paths;
  // Limits the search, because links can form cycles.
  std::size_t budget = 20000;
  for (const char* top : {"acquisition", "processing"}) find_series(root->member(top), top, 3, paths, budget);
  if (paths.empty())
    fail(ErrorCode::format, "{} has no ElectricalSeries in acquisition or processing", label);
  std::vector<FoundStream> streams;
  for (const std::string& path : paths)
    streams.push_back({path, place, {place}, std::bind_front(open_nwb, root, path)});
  return streams;
}

/// `folder` may be any group or array of the file, and only the series in it, or whose data it is, are kept.
std::vector<FoundStream> nwb_streams_in_zarr(const fs::path& folder) {
  std::error_code ignored;
  const fs::path whole = fs::weakly_canonical(folder, ignored);
  for (fs::path place = whole; place.has_relative_path() && is_zarr_folder(place);
       place = place.parent_path()) {
    const NodePointer root = nwb::zarr_root(place);
    if (root->text_attribute("neurodata_type") != "NWBFile") continue;
    std::vector<FoundStream> streams = nwb_streams(root, place, place.string());
    std::erase_if(streams, [&](const FoundStream& stream) {
      return *(place / stream.name / "data").lexically_relative(whole).begin() == "..";
    });
    return streams;
  }
  return {};
}

}  // namespace

std::vector<FoundStream> find_nwb(const fs::path& location) {
  if (const fs::path folder = zarr_folder_of(location); !folder.empty()) return nwb_streams_in_zarr(folder);
  std::error_code ignored;
  if (extension_of(location) != ".nwb" || fs::is_directory(location, ignored)) return {};
  const std::string label = InputFile("location", location).label();
  return nwb_streams(nwb::hdf5_root(location, label), location, label);
}

}  // namespace dsp
