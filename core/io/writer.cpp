#include "core/io/writer.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/io/formats/companions.h"
#include "core/io/formats/csv_writer.h"
#include "core/io/formats/npy_writer.h"
#include "core/io/formats/sidecar.h"
#include "core/io/formats/spikeglx/writer.h"
#include "core/io/formats/spikeinterface/sorting_writer.h"
#include "core/io/formats/wav_writer.h"
#include "core/io/formats/zarr/writer.h"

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

void add_spikeglx_companions(const Destination& output, const Signal& stored, SampleFormat format,
                             const Logger& logger, std::vector<Companion>& companions) {
  const auto header = [=](std::optional<std::int64_t> frames) {
    return format == SampleFormat::s16 ? spikeglx::header_text(output.path, stored, frames) : "";
  };
  const std::string label = file_label(output.property, output.path),
                    probe = spikeglx::kilosort_probe_text(stored.table);
  if (header({}).empty()) {
    logger.warn(
        fmt::format("{} gets no .meta, which can describe only S16LE, not {}", label, traits(format).name));
  }
  if (probe.empty() && std::ranges::any_of(stored.table, &Channel::is_active)) {
    logger.warn(
        fmt::format("{} gets no probe file, since the electrodes have no positions; set probe-file", label));
  }
  companions.push_back({with_ending(output, ".meta"), header});
  companions.push_back({with_ending(output, ".probe.json"), [probe](auto) { return std::string(probe); }});
}

}  // namespace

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
  sidecar_destination(output).check();
  if (extension != ".bin") return;
  for (const char* ending : {".meta", ".probe.json"}) with_ending(output, ending).check();
}

std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format, const WriterContext& context) {
  check_signal_destination(destination, format);
  const Destination output = without_slash(destination);
  const std::string extension = extension_of(output.path);
  std::vector<Companion> companions{
      {sidecar_destination(output), [stored, format, context](std::optional<std::int64_t> frames) {
         return signal_sidecar({stored, format, frames}, *context.runs, context.provenance).document();
       }}};
  if (extension == ".bin") add_spikeglx_companions(output, stored, format, context.logger, companions);
  return with_companions(output, std::move(companions), [&]() -> std::unique_ptr<Writer> {
    if (extension == ".npy")
      return std::make_unique<NpyWriter>(output, *NpyType::of(format), stored.channels());
    if (extension == ".wav") return open_wav_writer(output, stored, format);
    if (extension == ".zarr") return open_zarr_writer(output, stored, format, context);
    return std::make_unique<RawWriter>(output, stored.channels() * traits(format).bytes);
  });
}

void check_event_destination(const Destination& destination) {
  const Destination output = without_slash(destination);
  const std::string label = file_label(output.property, output.path), extension = extension_of(output.path);
  if (!output.is_standard_output() && extension != ".csv" && extension != ".npy" && extension != ".sorting") {
    fail(ErrorCode::settings, "{} must end in .csv, .npy or .sorting, or be - for standard output", label);
  }
  extension == ".sorting" ? check_sorting_destination(output) : output.check();
  if (!output.is_stream()) sidecar_destination(output).check();
}

std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          Rate rate, const WriterContext& context, std::size_t units) {
  check_event_destination(destination);
  const Destination output = without_slash(destination);
  const std::string extension = extension_of(output.path);
  const JsonValue content = event_sidecar(rate, context.provenance);
  const Companion sidecar{sidecar_destination(output), [content](auto) { return content.document(); }};
  return with_companions(output, {sidecar}, [&]() -> std::unique_ptr<Writer> {
    if (extension == ".npy") return std::make_unique<NpyWriter>(output, layout);
    if (extension == ".sorting") return open_sorting_writer(output, layout, rate, units);
    return std::make_unique<CsvWriter>(output, layout, rate, context.logger);
  });
}

}  // namespace dsp
