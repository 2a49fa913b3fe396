// Reads the spikes of a folder for Phy, whichever sorter wrote it. A spike's unit is its cluster, so curation
// in Phy counts. From a folder of dspsort, the spikes come with all the fields that it gave them.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/events/stored_array.h"
#include "core/io/file/byte_codec.h"
#include "core/io/file/table_file.h"
#include "core/io/formats/phy/channels.h"
#include "core/io/formats/sidecar.h"
#include "core/io/formats/templates/sorter_folder.h"
#include "core/signal/sorted_units.h"

namespace dsp {
namespace {

class PhyFolder {
 public:
  explicit PhyFolder(const std::filesystem::path& path)
      : is_ours(exists_at(path / "gst-dsp.json")),
        frames(path / (is_ours ? "spike_frames.npy" : "spike_times.npy")),
        path_(path) {}

  [[nodiscard]] std::optional<StoredArray> array(const char* name) const {
    return exists_at(path_ / name) ? std::optional<StoredArray>(path_ / name) : std::nullopt;
  }
  /// One with a row for each spike.
  [[nodiscard]] std::optional<StoredArray> of_spikes(const char* name) const {
    std::optional<StoredArray> found = array(name);
    if (found && found->rows() != frames.rows())
      fail(ErrorCode::format, "{} has {} rows, but {} has {}", found->label(), found->rows(), frames.label(),
           frames.rows());
    return found;
  }
  /// The raw file's column for each of the folder's channels.
  [[nodiscard]] std::vector<std::int32_t> columns() const {
    const std::optional<StoredArray> map = array("channel_map.npy");
    std::vector<std::int32_t> all;
    for (std::size_t row = 0; map && row < map->rows(); ++row) {
      for (std::size_t column = 0; column < map->width(); ++column)
        all.push_back(static_cast<std::int32_t>(
            std::clamp<double>(whole_code(map->number(row, column)).value_or(0), 0, limits::channels - 1)));
    }
    return all;
  }
  /// A column of whole numbers in a table of clusters, by cluster.
  [[nodiscard]] std::map<std::int64_t, std::int64_t> by_cluster(const char* name,
                                                                std::string_view heading) const {
    std::map<std::int64_t, std::int64_t> values;
    if (!exists_at(path_ / name)) return values;
    const auto knows = [&](std::string_view word) { return word == heading; };
    const Table table = read_table(
        {"", path_ / name}, {.content = TableHints::Content::records, .knows = knows, .has_prose = true});
    const std::size_t column = std::ranges::find(table.headings(), heading) - table.headings().begin();
    if (column == table.headings().size()) return values;
    const std::vector<double> clusters = table.numbers(0), numbers = table.numbers(column, true);
    for (std::size_t row = 0; row < table.rows(); ++row)
      values[whole_code(clusters[row]).value_or(-1)] =
          std::clamp<std::int64_t>(whole_code(numbers[row]).value_or(0), 0, limits::channels - 1);
    return values;
  }

  bool is_ours;
  StoredArray frames;

 private:
  std::filesystem::path path_;
};

struct PhyTemplate {
  /// The folder's channel on which it is largest.
  std::size_t place = 0;
  float norm = 0;
};

std::vector<PhyTemplate> templates_in(const PhyFolder& folder) {
  const std::optional<StoredArray> all = folder.array("templates.npy");
  if (!all || all->header().shape.size() != 3) return {};
  // SpikeInterface keeps only some channels of each template.
  const std::optional<StoredArray> places = folder.array("template_ind.npy");
  const std::size_t channels = all->header().shape[2];
  std::vector<PhyTemplate> templates(all->rows());
  for (std::size_t row = 0; row < all->rows(); ++row) {
    double peak = 0, squares = 0;
    std::size_t& place = templates[row].place;
    for (std::size_t index = 0; index < all->width(); ++index) {
      const double size = std::abs(all->number(row, index));
      squares += size * size;
      if (size > peak) std::tie(peak, place) = std::pair(size, index % channels);
    }
    if (places && row < places->rows() && place < places->width())
      place = std::clamp<std::int64_t>(whole_code(places->number(row, place)).value_or(0), 0,
                                       limits::channels - 1);
    templates[row].norm = static_cast<float>(std::sqrt(squares));
  }
  return templates;
}

/// The arrays with a row for each spike.
struct PhySpikes {
  explicit PhySpikes(const PhyFolder& folder)
      : templates(folder.of_spikes("spike_templates.npy")),
        clusters(folder.of_spikes("spike_clusters.npy")),
        amplitudes(folder.of_spikes("amplitudes.npy")),
        positions(folder.of_spikes("spike_positions.npy")) {
    if (!clusters) clusters = templates;
    if (positions && positions->width() < 2) positions.reset();
  }

  /// -1 if the folder does not say.
  [[nodiscard]] std::int64_t template_of(std::size_t spike) const {
    return templates ? templates->whole(spike, -1, INT32_MAX) : -1;
  }

  std::optional<StoredArray> templates, clusters, amplitudes, positions;
};

/// Adds the events with their `unit`. `finish` sets the rest of one, and adds its other fields.
void add_spikes(const PhyFolder& folder, const PhySpikes& spikes, RecordedEvents& recorded,
                const std::function<void(std::size_t spike, std::int32_t unit, Event&, Encoder&)>& finish) {
  constexpr std::int64_t max_frame = std::int64_t{1} << 53;
  check_event_count(folder.frames.label(), folder.frames.rows(),
                    EventLayout(recorded.kind.fields).record_bytes);
  Encoder more;
  for (std::size_t spike = 0; spike < folder.frames.rows(); ++spike) {
    const auto unit = static_cast<std::int32_t>(
        spikes.clusters ? spikes.clusters->whole(spike, 0, limits::derived_channels - 1) : 0);
    recorded.kind.units = std::max<std::size_t>(recorded.kind.units, unit + 1);
    more.bytes.clear();
    more(unit);
    finish(
        spike, unit,
        recorded.events.records.emplace_back(Event{folder.frames.whole(spike, -max_frame, max_frame), 0, 1}),
        more);
    const auto bytes = bytes_in(more.bytes);
    recorded.events.more.insert(recorded.events.more.end(), bytes.begin(), bytes.end());
  }
}

RecordedEvents spikes_of_others(const EventInput& input, const PhyFolder& folder) {
  const PhySpikes spikes(folder);
  const std::vector<PhyTemplate> templates = templates_in(folder);
  const std::vector<std::int32_t> columns = folder.columns();
  const auto column_of = [&](std::size_t place) {
    return place < columns.size() ? columns[place] : static_cast<std::int32_t>(place);
  };
  std::map<std::int64_t, std::int64_t> listed = folder.by_cluster("cluster_info.tsv", "ch");
  RecordedEvents recorded{
      .kind = {fmt::format("{},unit:<i4{}", event_fields, spikes.positions ? ",x:<f4,y:<f4" : "")}};
  std::int64_t channels = columns.empty() ? 1 : std::ranges::max(columns) + 1;
  add_spikes(folder, spikes, recorded,
             [&](std::size_t spike, std::int32_t unit, Event& event, Encoder& more) {
               const auto index = static_cast<std::size_t>(spikes.template_of(spike));
               event.channel = index < templates.size() ? column_of(templates[index].place)
                                                        : static_cast<std::int32_t>(listed[unit]);
               channels = std::max<std::int64_t>(channels, event.channel + 1);
               if (spikes.amplitudes) event.amplitude = static_cast<float>(spikes.amplitudes->number(spike));
               for (std::size_t axis = 0; spikes.positions && axis < 2; ++axis)
                 more(static_cast<float>(spikes.positions->number(spike, axis)));
             });
  // NumPy 2 makes some sorters write np.float64(30000.0).
  const std::string stated = SorterFolder(input.file).setting("sample_rate");
  const std::optional<double> rate_hz =
      parse_number<double>(trimmed(std::string_view(stated).substr(stated.find('(') + 1), ") "));
  if (!rate_hz) input.require_rate();
  check_channel_count(channels);
  recorded.signal = {rate_hz ? Rate::from_hz(*rate_hz) : input.rate(),
                     audio_table(channels, SampleFormat::f32)};
  const std::optional<StoredArray> sites = folder.array("channel_positions.npy");
  for (std::size_t place = 0; sites && sites->width() >= 2 && place < std::min(sites->rows(), columns.size());
       ++place)
    recorded.signal.table[columns[place]].position =
        Position{sites->number(place, 0), sites->number(place, 1)};
  return recorded;
}

/// Undoes what `phy::open_writer` does to each field.
RecordedEvents spikes_of_dspsort(const EventInput& input, const PhyFolder& folder) {
  const PhySpikes spikes(folder);
  const std::optional<StoredArray> peaks = folder.of_spikes("spike_amplitudes_uv.npy"),
                                   features = folder.of_spikes("pc_features.npy"),
                                   sites = folder.array("channel_positions.npy");
  const ChannelTable table = read_sidecar(Json(InputFile("", input.file / "gst-dsp.json"))).signal.table;
  const phy::Channels channels(table, {});
  const std::vector<PhyTemplate> templates = templates_in(folder);
  if (!peaks || !spikes.amplitudes || !spikes.positions || !sites || sites->rows() != channels.size())
    fail(ErrorCode::format,
         "{} lacks some of the arrays that dspsort wrote; remove its gst-dsp.json to read the rest",
         input.label);
  const std::vector<std::int32_t> columns = folder.columns();
  std::vector<std::size_t> places;
  for (const PhyTemplate& each : templates) places.push_back(each.place);
  for (const auto& [unit, column] : folder.by_cluster("cluster_metrics.tsv", "peak_channel")) {
    const auto found = std::ranges::find(columns, column);
    if (unit >= 0 && unit < std::ssize(places) && found != columns.end())
      places[unit] = found - columns.begin();
  }
  RecordedEvents recorded{.kind = {fmt::format("{},{}", event_fields, sorted_spike_fields)}};
  const std::size_t width = features ? features->width() / spike_components : 0;
  add_spikes(
      folder, spikes, recorded, [&](std::size_t spike, std::int32_t /*unit*/, Event& event, Encoder& more) {
        const auto index = static_cast<std::size_t>(spikes.template_of(spike));
        if (index >= places.size() || places[index] >= channels.size())
          fail(ErrorCode::format, "{} has no template for spike {}", input.label, spike);
        const std::uint32_t channel = channels.sites[places[index]].input;
        event.channel = static_cast<std::int32_t>(channel);
        event.amplitude = static_cast<float>(peaks->number(spike));
        const double moved_um = channels.has_positions ? sites->number(places[index]) -
                                                             table[channel].position.value_or(Position{}).x_um
                                                       : 0;
        for (const double value :
             {spikes.amplitudes->number(spike) / templates[index].norm,
              spikes.positions->number(spike) - moved_um, spikes.positions->number(spike, 1)})
          more(static_cast<float>(value));
        for (std::size_t slot = 0; slot < spike_components * spike_feature_channels; ++slot) {
          const std::size_t component = slot / spike_feature_channels, column = slot % spike_feature_channels;
          more(column < width ? static_cast<float>(features->number(spike, component * width + column))
                              : 0.0F);
        }
      });
  apply_event_sidecar(input, input.file / "gst-dsp.json", recorded);
  return recorded;
}

}  // namespace

RecordedEvents read_phy_spikes(const EventInput& input) {
  const PhyFolder folder(input.file);
  return folder.is_ours ? spikes_of_dspsort(input, folder) : spikes_of_others(input, folder);
}

}  // namespace dsp
