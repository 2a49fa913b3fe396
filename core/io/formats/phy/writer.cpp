#include "core/io/formats/phy/writer.h"

#include <cstring>

#include "core/base/error.h"
#include "core/device/device.h"
#include "core/io/file/parameter_file.h"
#include "core/io/formats/phy/report.h"
#include "core/io/formats/phy/templates.h"
#include "core/io/formats/phy/unit_tables.h"
#include "core/signal/events.h"

namespace dsp::phy {
namespace {

/// How a record starts: `event_fields`, and then `sorted_spike_fields`.
struct SpikeRecord {
  Event event;
  std::int32_t unit;
  float scale, x_um, y_um;
  SpikeFeatures features;
};

bool starts_as_sorted_spike(const EventLayout& layout) {
  const EventLayout wanted(fmt::format("{},{}", event_fields, sorted_spike_fields));
  return layout.record_bytes >= sizeof(SpikeRecord) &&
         std::ranges::mismatch(wanted.fields, layout.fields, [](const auto& one, const auto& other) {
           return one.name == other.name && one.type == other.type && one.shape == other.shape;
         }).in1 == wanted.fields.end();
}

/// An array with a row for each spike, which goes to disk piece by piece.
template <class Number>
class SpikeArray {
 public:
  SpikeArray(const StagedFolder& folder, const char* name, const std::vector<std::size_t>& row_shape = {})
      : file_(folder.file(name), npy_type_of<Number>, row_shape) {}

  void add(std::span<const Number> numbers) {
    waiting_.insert(waiting_.end(), numbers.begin(), numbers.end());
  }
  void add(Number number) { waiting_.push_back(number); }
  void flush() {
    file_.write(std::as_bytes(std::span(waiting_)));
    waiting_.clear();
  }
  void close() {
    flush();
    file_.close();
  }

 private:
  NpyWriter file_;
  std::vector<Number> waiting_;
};

class FolderWriter final : public Writer {
 public:
  FolderWriter(const Destination& folder, const EventLayout& layout, Signal signal, WriterContext context,
               Segments segments, SidecarText sidecar)
      : Writer(layout.record_bytes),
        signal_(std::move(signal)),
        context_(std::move(context)),
        segments_(std::move(segments)),
        sidecar_(std::move(sidecar)),
        folder_(folder) {
    write_channels(folder_, channels_, raw_);
    if (raw_.paths().empty()) {
      context_.logger.inform(
          "Phy will show no raw traces, since it reads only .bin, .dat, .raw, .npy and .cbin files that "
          "have the sorted channels at the sorted rate");
    }
  }

  void close() override;

 private:
  void write_rows(std::span<const std::byte> rows) override;
  void add(const SpikeRecord& spike);
  [[nodiscard]] JudgedSorting judge();
  /// The templates and the model, and the spikes' amplitudes, which depend on the templates.
  void write_units(const JudgedSorting& sorting);

  template <class Work>
  void for_each_array(const Work& work) {
    const auto for_all = [&](auto&... arrays) { (work(arrays), ...); };
    for_all(rows_, frames_, templates_, clusters_, amplitudes_, peaks_, positions_, features_);
  }

  Signal signal_;
  WriterContext context_;
  Segments segments_;
  SidecarText sidecar_;
  /// A live sorter goes on learning, so these are fetched again for a new unit, and at the end.
  std::shared_ptr<const SortedUnits> sorted_ = context_.sorted_units();
  Arena arena_ = context_.device ? context_.device->arena() : Arena(1);
  Channels channels_{signal_.table, *sorted_};
  RawData raw_{context_.metadata.raw_files.get(), signal_, channels_};
  std::size_t feature_channels_ = feature_channel_count(*sorted_);
  std::vector<std::int32_t> spike_units_;

  StagedFolder folder_;
  SpikeArray<std::int64_t> rows_{folder_, "spike_times.npy"}, frames_{folder_, "spike_frames.npy"};
  SpikeArray<std::int32_t> templates_{folder_, "spike_templates.npy"},
      clusters_{folder_, "spike_clusters.npy"};
  SpikeArray<float> amplitudes_{folder_, "amplitudes.npy"}, peaks_{folder_, "spike_amplitudes_uv.npy"},
      positions_{folder_, "spike_positions.npy", {2}},
      features_{folder_, "pc_features.npy", {spike_components, feature_channels_}};
  SpikeCollector collector_;
  std::int64_t spikes_ = 0, last_frame_ = 0;
  bool has_failed_ = false;
};

void FolderWriter::write_rows(std::span<const std::byte> rows) {
  constexpr std::int64_t spikes_per_write = 4096;
  has_failed_ = true;
  for (std::size_t start = 0; start < rows.size(); start += row_bytes()) {
    SpikeRecord spike{};
    std::memcpy(&spike, &rows[start], sizeof spike);
    add(spike);
    if (++spikes_ % spikes_per_write == 0) for_each_array([](auto& array) { array.flush(); });
  }
  has_failed_ = false;
}

void FolderWriter::add(const SpikeRecord& spike) {
  const std::int64_t frame = spike.event.frame;
  if (spike.unit >= std::ssize(sorted_->units)) sorted_ = context_.sorted_units();
  if (spike.unit < 0 || spike.unit >= std::ssize(sorted_->units))
    fail(ErrorCode::format, "a spike has the unit {}, but the sorter has {}", spike.unit,
         sorted_->units.size());
  if (frame < last_frame_)
    fail(ErrorCode::format, "the spikes go back from frame {} to frame {}, which Phy cannot show",
         last_frame_, frame);
  if (!std::isfinite(spike.event.amplitude + spike.scale + spike.x_um + spike.y_um))
    fail(ErrorCode::format, "the spike at frame {} has no finite amplitude or position", frame);
  last_frame_ = frame;

  const std::uint32_t channel = sorted_->units[spike.unit].peak_channel;
  const Channels::Site& site = channels_.site_of(channel);
  std::array position{static_cast<float>(site.x_um), static_cast<float>(site.y_um)};
  if (channels_.has_positions)
    position = {spike.x_um + static_cast<float>(site.x_um - signal_.table[channel].position->x_um),
                spike.y_um};

  rows_.add(raw_.row_of(frame));
  frames_.add(frame);
  templates_.add(spike.unit);
  clusters_.add(spike.unit);
  spike_units_.push_back(spike.unit);
  peaks_.add(spike.event.amplitude);
  positions_.add(position);
  for (std::size_t component = 0; component < spike_components; ++component)
    features_.add(std::span(spike.features).subspan(component * spike_feature_channels, feature_channels_));
  const auto& [span, sorted_before] = segments_->back();
  collector_.add({frame - span.first + sorted_before, static_cast<std::size_t>(spike.unit),
                  spike.event.amplitude, spike.scale, position[1]},
                 spike.features);
}

JudgedSorting FolderWriter::judge() {
  JudgedSorting sorting{*sorted_, signal_,    channels_,
                        raw_,     *segments_, std::move(collector_).finish(sorted_->units.size())};
  // The frames that a live sorter dropped while it learned leave an empty segment.
  if (sorting.frames() > 0)
    std::erase_if(sorting.segments,
                  [](const StoredSegment& each) { return each.frames.first == each.frames.end; });
  sorting.qualities.resize(sorted_->units.size());
  for (std::size_t unit = 0; unit < sorted_->units.size(); ++unit) {
    if (!sorted_->units[unit].channels.empty() || sorting.trains[unit].size() > 0)
      sorting.units.push_back(unit);
  }
  arena_.for_each(sorting.units.size(), [&](std::size_t index) {
    const std::size_t unit = sorting.units[index];
    sorting.qualities[unit] = judge_unit(unit, *sorted_, sorting.trains, signal_, sorting.frames());
  });
  return sorting;
}

void FolderWriter::write_units(const JudgedSorting& sorting) {
  const std::vector<float> norms = write_templates(folder_, *sorted_, signal_.table, channels_, raw_, arena_);
  std::vector<std::size_t> counts(norms.size());
  for (const std::int32_t unit : spike_units_)
    amplitudes_.add(sorting.trains[unit].scales[counts[unit]++] * norms[unit]);
  for (const auto& [name, array] : sorted_->model)
    save_parameters(folder_.file(fmt::format("model/{}.npy", name)), array);
}

void FolderWriter::close() {
  const std::string name = folder_.path().string();
  if (has_failed_) return;
  // A live stream cannot be sorted again.
  if (context_.report && !context_.report->is_complete() && !context_.is_live)
    return context_.logger.warn(fmt::format("the run was cut short, so nothing is written to {}", name));
  sorted_ = context_.sorted_units();
  const JudgedSorting sorting = judge();
  write_units(sorting);
  for_each_array([](auto& array) { array.close(); });
  if (spikes_ < 2) {
    context_.logger.warn(
        fmt::format("{} was found, so Phy cannot open {}; its report.html says what was tried",
                    spikes_ == 0 ? "no spike" : "only one spike", name));
  }

  std::vector<std::string> warnings = context_.metadata.warnings;
  if (context_.report) std::ranges::move(context_.report->warnings(), std::back_inserter(warnings));
  write_unit_tables(folder_, sorting);
  folder_.write_text("report.html", report_html(sorting, warnings, arena_));
  folder_.write_text("gst-dsp.json", sidecar_(spikes_));
  folder_.write_text("params.py", raw_.params_text());
  folder_.commit();

  const std::size_t silent = sorting.count_of(UnitLabel::unsorted);
  context_.logger.inform(
      fmt::format("{} has {} unit{} ({} good, {} mua, {} noise{}) and {} spike{}", name, sorting.units.size(),
                  sorting.units.size() == 1 ? "" : "s", sorting.count_of(UnitLabel::good),
                  sorting.count_of(UnitLabel::mua), sorting.count_of(UnitLabel::noise),
                  silent > 0 ? fmt::format(", {} silent", silent) : "", spikes_, spikes_ == 1 ? "" : "s"));
}

}  // namespace

std::unique_ptr<Writer> open_writer(const Destination& folder, const EventLayout& layout,
                                    const Signal& signal, const WriterContext& context, Segments segments,
                                    SidecarText sidecar) {
  const std::string label = file_label(folder.property, folder.path);
  if (!starts_as_sorted_spike(layout)) {
    fail(
        ErrorCode::settings,
        "{} is a folder for Phy, which needs the events of dspsort; put that before this element, or write a "
        ".sorting",
        label);
  }
  if (!context.sorted_units()) {
    fail(ErrorCode::settings,
         "{} needs the units that dspsort has learned, but none have come; the signal is empty or has ended "
         "during the calibration, or dspsort is in another pipeline",
         label);
  }
  return std::make_unique<FolderWriter>(folder, layout, signal, context, std::move(segments),
                                        std::move(sidecar));
}

}  // namespace dsp::phy
