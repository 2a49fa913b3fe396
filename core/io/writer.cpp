#include "core/io/writer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/io/formats/companions.h"
#include "core/io/formats/csv_writer.h"
#include "core/io/formats/npy_writer.h"
#include "core/io/formats/phy/staged_folder.h"
#include "core/io/formats/phy/writer.h"
#include "core/io/formats/sidecar.h"
#include "core/io/formats/spikeglx/writer.h"
#include "core/io/formats/spikeinterface/sorting_writer.h"
#include "core/io/formats/wav_writer.h"
#include "core/io/formats/zarr/writer.h"
#include "core/io/time_axis.h"

namespace dsp {
namespace {

/// Writes raw frames without a header.
class RawWriter final : public Writer {
 public:
  RawWriter(const Destination& destination, std::size_t frame_bytes)
      : Writer(frame_bytes), file_(destination) {}
  void close() override { file_.close(); }

 private:
  void write_rows(std::span<const std::byte> rows) override { file_.append(rows); }

  OutputFile file_;
};

/// Removes the trailing slash that shell completion adds to a folder.
Destination without_slash(Destination destination) {
  if (!destination.path.has_filename()) destination.path = destination.path.parent_path();
  return destination;
}

Destination with_ending(const Destination& output, const char* ending) {
  return beside(output, std::filesystem::path(output.path).replace_extension(ending));
}

/// Makes the sidecar's content from the present state of the run.
using Describe = std::function<Sidecar(std::optional<std::int64_t> rows)>;

Describe describer(const std::filesystem::path& output, const Signal& signal, SampleFormat format,
                   const WriterContext& context, const Segments& segments) {
  return [=](std::optional<std::int64_t> rows) {
    const RunReport* report = context.report.get();
    Sidecar sidecar{signal,          format, rows, *segments, rows && (!report || report->is_complete()),
                    context.metadata};
    sidecar.losses = context.notes->losses.list();
    if (rows && context.notes->full_from_s) {
      context.logger.warn_of_loss(
          fmt::format("the sidecar has no room for all lost and blind times from {:.3f} s on",
                      *std::exchange(context.notes->full_from_s, std::nullopt)));
    }
    sidecar.source_rate = context.notes->source_rate;
    sidecar.provenance = context.provenance;
    sidecar.history = context.history;
    if (const os::FileStatus file = os::status_of(output); rows && file.kind == os::FileStatus::Kind::regular)
      sidecar.bytes = file.bytes;
    if (!sidecar.metadata.clock) sidecar.metadata.clock = context.notes->clock;
    if (report) std::ranges::move(report->warnings(), std::back_inserter(sidecar.metadata.warnings));
    return sidecar;
  };
}

std::function<std::size_t()> change_counter(const WriterContext& context, const Segments& segments) {
  return [report = context.report, notes = context.notes, segments] {
    return segments->size() + (notes->clock ? 1 : 0) + (report ? report->warning_count() : 0);
  };
}

/// A .meta belongs to the .bin of its name, unless it is left from another file or also serves a .cbin.
void check_meta(const Destination& output) {
  const Destination meta = with_ending(output, ".meta");
  const std::filesystem::path packed = sibling(output.path, ".cbin");
  if (exists_at(meta.path) && (exists_at(packed) || !(exists_at(output.path) || has_sidecar(output.path)))) {
    fail(ErrorCode::write,
         "{} exists and is the header of {}, so it is never replaced; choose another name than {}",
         meta.path.string(), exists_at(packed) ? packed.string() : "another recording",
         file_label(output.property, output.path));
  }
  meta.check();
}

/// Whether the probe file is `wanted`, or is the one that was written with the output that is being replaced.
bool is_our_probe_file(const Destination& output, const std::filesystem::path& path,
                       const std::string& wanted) try {
  const std::string text = InputFile("", path).text();
  return text == wanted ||
         text == spikeglx::kilosort_probe_text(
                     read_sidecar(Json(InputFile("", sidecar_path(output.path)))).signal.table);
} catch (const Error&) {
  return false;
}

void add_spikeglx_companions(const Destination& output, const Signal& stored, SampleFormat format,
                             const WriterContext& context, std::vector<Companion>& companions) {
  const auto header = [=](std::optional<std::int64_t> frames) {
    return format == SampleFormat::s16
               ? spikeglx::header_text(output.path, stored, context.metadata, context.first_frame, frames)
               : "";
  };
  const std::string label = file_label(output.property, output.path),
                    probe = spikeglx::kilosort_probe_text(stored.table);
  if (header({}).empty()) {
    context.logger.warn(
        fmt::format("{} gets no .meta, which can describe only S16LE, not {}", label, traits(format).name));
  }
  companions.push_back({with_ending(output, ".meta"), header});

  const Destination probe_file = with_ending(output, ".probe.json");
  const bool exists = exists_at(probe_file.path),
             is_ours = exists && is_our_probe_file(output, probe_file.path, probe);
  if (exists && !is_ours) {
    if (probe.empty()) return;
    fail(ErrorCode::write,
         "{} exists and was not written with {}, so it is never replaced; choose another name",
         probe_file.path.string(), label);
  }
  if (exists && !probe.empty() && InputFile("", probe_file.path).text() == probe) return;
  if (probe.empty() && std::ranges::any_of(stored.table, &Channel::is_active)) {
    context.logger.warn(
        fmt::format("{} gets no probe file, since the electrodes have no positions; set probe-file", label));
  }
  probe_file.check();
  companions.push_back({probe_file, [probe](auto) { return std::string(probe); }});
}

/// As the caps give it.
std::string text_of(const EventLayout& layout) {
  std::vector<std::string> fields;
  for (const EventLayout::Field& field : layout.fields) {
    fields.push_back(fmt::format("{}:{}", field.name, field.type_name()));
    if (!field.is_text && !field.shape.empty())
      fields.back() += fmt::format("[{}]", fmt::join(field.shape, "x"));
  }
  return fmt::format("{}", fmt::join(fields, ","));
}

/// Other programs find a moment in these formats by counting frames.
GapRule gap_rule(Gaps gaps, const std::string& extension, const WriterContext& context) {
  if (gaps != Gaps::automatic) return gaps == Gaps::fill ? GapRule::fill_all : GapRule::skip_all;
  if (extension != ".bin" && extension != ".zarr" && !context.has_row_events) return GapRule::skip_all;
  return context.is_live ? GapRule::skip_long : GapRule::refuse_long;
}

}  // namespace

void StreamNotes::add(const Faults& faults) {
  std::vector<Fault> lost;
  std::ranges::copy_if(faults.list, std::back_inserter(lost), Losses::takes);
  list(lost);
}

void StreamNotes::list(const std::vector<Fault>& spans) {
  constexpr std::size_t max_losses = std::size_t{1} << 20;
  if (spans.empty()) return;
  std::size_t count = losses.size();
  for (const Fault& fault : spans) {
    // The other kinds can be many, and must leave room for lost samples.
    const std::size_t room = fault.is_made_up() ? max_losses : max_losses / 8 * 7;
    if (count >= room && !full_from_s) count = losses.size();
    if (count < room) {
      losses.add(fault);
      ++count;
    } else if (!full_from_s) {
      full_from_s = fault.first_s;
    }
  }
}

void Writer::write(std::span<const std::byte> rows) {
  if (rows.size() % row_bytes_ != 0) {
    fail(ErrorCode::format,
         "a buffer of {} bytes does not hold whole records of {}; check the fields of its caps", rows.size(),
         row_bytes_);
  }
  if (!rows.empty()) write_rows(rows);
}

SampleFormat usual_format(const std::filesystem::path& path) {
  return extension_of(path) == ".bin" ? SampleFormat::s16 : SampleFormat::f32;
}

ChannelTable with_resolutions_for(const std::filesystem::path& path, ChannelTable table) {
  if (extension_of(path) != ".bin") return table;
  // Spike sorters assume one gain for all channels. Using the finest one for each kind loses no precision.
  std::map<ChannelKind, double> finest;
  for (const Channel& channel : table) {
    const double step = std::abs(channel.resolution);
    if (double& minimum = finest[channel.kind]; step > 0 && (minimum == 0 || step < minimum)) minimum = step;
  }
  for (Channel& channel : table) channel.resolution = finest[channel.kind];
  return table;
}

void check_signal_destination(const Destination& destination, SampleFormat format) {
  const Destination output = without_slash(destination);
  const std::string label = file_label(output.property, output.path), extension = extension_of(output.path);
  if (extension == ".npy" || extension == ".zarr") {
    if (!NpyType::of(format)) {
      fail(ErrorCode::settings, "format={} has no type in NumPy; choose S32LE or F32LE", traits(format).name);
    }
  } else if (extension == ".wav") {
    check_wav_format(format);
  } else if (extension != ".bin" && extension != ".dat") {
    fail(ErrorCode::settings, "{} must end in .npy, .bin, .dat, .wav or .zarr", label);
  }
  extension == ".zarr" ? check_zarr_destination(output) : output.check();
  if (output.is_stream()) return;
  check_sidecar_destination(output);
  if (extension == ".bin") check_meta(output);
}

std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format, const WriterContext& context, Gaps gaps) {
  check_signal_destination(destination, format);
  const Destination output = without_slash(destination);
  const std::string extension = extension_of(output.path);
  const Segments segments = segments_from(context.first_frame);
  const auto sidecar = [describe = describer(output.path, stored, format, context, segments)](
                           std::optional<std::int64_t> frames) { return signal_sidecar(describe(frames)); };
  std::vector<Companion> companions{
      {sidecar_destination(output), [sidecar](auto frames) { return sidecar(frames).document(); }}};
  if (extension == ".bin") add_spikeglx_companions(output, stored, format, context, companions);
  if (extension == ".zarr") {
    companions.push_back(
        {beside(output, output.path / ".zattrs"), [=, metadata = context.metadata](auto frames) {
           return zarr_attributes(stored, metadata, sidecar(frames));
         }});
  }
  const auto open = [&]() -> std::unique_ptr<Writer> {
    if (extension == ".npy")
      return std::make_unique<NpyWriter>(output, *NpyType::of(format), stored.channels());
    if (extension == ".wav") return open_wav_writer(output, stored, format);
    if (extension == ".zarr") return open_zarr_writer(output, stored, format, context);
    return std::make_unique<RawWriter>(output, stored.channels() * traits(format).bytes);
  };
  return place_frames(with_companions(output, std::move(companions), change_counter(context, segments), open),
                      segments, stored, format, gap_rule(gaps, extension, context), context.logger);
}

EventFile event_file_type(const std::filesystem::path& path, EventFile chosen) {
  static const std::map<std::string, EventFile> by_ending{{".csv", EventFile::csv},
                                                          {".npy", EventFile::npy},
                                                          {".sorting", EventFile::sorting},
                                                          {".phy", EventFile::phy}};
  if (chosen != EventFile::automatic) return chosen;
  const Destination output = without_slash({"", path});
  if (output.is_standard_output()) return EventFile::csv;
  const auto found = by_ending.find(extension_of(output.path));
  return found != by_ending.end() ? found->second : chosen;
}

CountFrom usual_count(EventFile type) {
  return type == EventFile::sorting ? CountFrom::start : CountFrom::recording;
}

void check_event_destination(const Destination& destination, EventFile chosen) {
  const Destination output = without_slash(destination);
  const std::string label = file_label(output.property, output.path);
  const EventFile type = event_file_type(output.path, chosen);
  if (type == EventFile::automatic) {
    fail(ErrorCode::settings,
         "{} must end in .csv, .npy, .sorting or .phy, or be - for standard output; or set file-type", label);
  }
  if (type != EventFile::csv && output.is_standard_output())
    fail(ErrorCode::settings, "{} is standard output, which takes only CSV; name a file", label);
  if (type == EventFile::phy) return phy::check_destination(output);
  type == EventFile::sorting ? check_sorting_destination(output) : output.check();
  if (!output.is_stream()) check_sidecar_destination(output);
}

std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          const Signal& signal, const WriterContext& context,
                                          std::size_t units, CountFrom count, EventFile chosen) {
  check_event_destination(destination, chosen);
  const Destination output = without_slash(destination);
  const EventFile type = event_file_type(output.path, chosen);
  const Segments segments = segments_from(context.first_frame);
  const std::int64_t first_frame = count == CountFrom::start ? context.first_frame : 0;
  const Describe describe = describer(output.path, signal, SampleFormat::f32, context, segments);
  const auto sidecar = [=, kind = EventKind{text_of(layout), units}](std::optional<std::int64_t> events) {
    return event_sidecar(describe(events), first_frame, kind).document();
  };
  if (type == EventFile::phy)
    return place_events(phy::open_writer(output, layout, signal, context, segments, sidecar), segments,
                        layout, 0);
  std::vector<Companion> companions{{sidecar_destination(output), sidecar}};
  if (type == EventFile::sorting) {
    companions.push_back({beside(output, output.path / "annotations.json"), [=](auto events) {
                            return sorting_annotations(describe(events).is_complete, first_frame);
                          }});
  }
  const auto open = [&]() -> std::unique_ptr<Writer> {
    if (type == EventFile::npy) return std::make_unique<NpyWriter>(output, layout);
    if (type == EventFile::sorting) return open_sorting_writer(output, layout, signal.rate, units);
    return std::make_unique<CsvWriter>(output, layout, signal.rate, context.logger,
                                       SourceFrames{context.notes->source_rate, first_frame});
  };
  return place_events(with_companions(output, std::move(companions), change_counter(context, segments), open),
                      segments, layout, first_frame);
}

}  // namespace dsp
