// Reads the streams of an XDF file that have numbers at a regular rate.
#include <cstring>

#include "core/base/error.h"
#include "core/io/events/event_readers.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/xdf/parts.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/metadata.h"

namespace dsp {
namespace xdf {
namespace {

/// Integers of 64 bits become float64.
SampleFormat format_of(const StreamContents& stream) {
  return stream.format == "int64" ? SampleFormat::f64
                                  : stream.number_type().value_or(NpyType{}).sample_format(stream.name);
}

class Samples final : public ChunkedRecording {
 public:
  Samples(InputFile file, Signal signal, const StreamContents& stream, std::vector<ChunkGroup> groups)
      : ChunkedRecording(std::move(signal), format_of(stream), groups.back().frames.end),
        file_(std::move(file)),
        stream_{.format = stream.format, .table = stream.table},
        groups_(std::move(groups)) {}

 private:
  [[nodiscard]] const ChunkGroup& group_at(std::int64_t frame) const {
    return *std::ranges::upper_bound(groups_, frame, {},
                                     [](const ChunkGroup& group) { return group.frames.end; });
  }
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override { return group_at(frame).frames; }

  void unpack(FrameSpan slab, std::size_t /*part*/, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    std::size_t filled = 0;
    for (const SampleChunk chunk : group_at(slab.first).chunks) {
      for_each_frame(file_, stream_, chunk, [&](std::optional<double> /*time_s*/, std::string_view values) {
        if (filled < to.size()) std::memcpy(&to[filled], values.data(), values.size());
        filled += values.size();
      });
    }
    if (filled != to.size()) fail(ErrorCode::read, "{} changed while it was being read", file_.label());
    for (std::size_t index = 0; stream_.format == "int64" && index < to.size(); index += 8) {
      std::int64_t count = 0;
      std::memcpy(&count, &to[index], 8);
      const auto value = static_cast<double>(count);
      std::memcpy(&to[index], &value, 8);
    }
  }

  InputFile file_;
  StreamContents stream_;
  std::vector<ChunkGroup> groups_;
};

/// `part` belongs to `index`.
std::unique_ptr<Recording> open_samples(const std::filesystem::path& location,
                                        const std::shared_ptr<const Contents>& contents, std::uint32_t number,
                                        const std::shared_ptr<const SignalIndex>& index, const Part* part,
                                        const OpenOptions& options, const Logger& logger) {
  InputFile file("location", location);
  const StreamContents& stream = contents->streams.at(number);
  contents->warn_if_cut(file, logger);
  if (stream.has_wrong_list)
    logger.warn(fmt::format("{}: the list of channels is ignored, since it does not have the stream's {}",
                            file.label(), stream.table.size()));
  StoredTiming timing = part->timing(options, logger);
  for (StoredSegment& segment : timing.segments) segment.stored_frame += part->stored.first;
  auto samples = std::make_unique<Samples>(
      std::move(file), Signal{Rate::from_hz(timing.rate_hz), stream.table}, stream, index->groups);
  const std::vector<TimeMark>& marks = part->clock.marks;
  return with_metadata(place_segments(std::move(samples), timing.segments),
                       {.start_s = marks.empty() ? std::nullopt : std::optional(marks[0].time_s)});
}

std::vector<FoundStream> signals_in(const std::filesystem::path& location, const InputFile& file,
                                    const std::shared_ptr<const Contents>& contents) {
  std::vector<FoundStream> streams;
  for (const auto& [number, stream] : contents->streams) try {
      if (!stream.is_signal() || stream.chunks.empty()) continue;
      const auto index = std::make_shared<const SignalIndex>(file, stream);
      const auto found = [&, id = number](std::string name, const Part& part) {
        return FoundStream{std::move(name),
                           location,
                           {location},
                           std::bind_front(open_samples, location, contents, id, index, &part)};
      };
      const std::string name = contents->name_of(number);
      for (std::size_t part = 0; part < index->parts.size(); ++part) {
        streams.push_back(found(index->name_of(name, part), index->parts[part]));
        if (part == 0 && index->whole) streams.back().unlisted.push_back(found(name, *index->whole));
      }
    } catch (const Error&) {
      streams.emplace_back(damaged_stream(location)).name = contents->name_of(number);
    }
  return streams;
}

}  // namespace
}  // namespace xdf

std::vector<FoundStream> signals_of_xdf(const std::filesystem::path& file) {
  const InputFile opened("location", file);
  return xdf::signals_in(file, opened, std::make_shared<const xdf::Contents>(opened));
}

std::vector<FoundStream> find_xdf(const std::filesystem::path& location) {
  if (extension_of(location) != ".xdf") return {};
  const InputFile file("location", location);
  const auto contents = std::make_shared<const xdf::Contents>(file);
  std::vector<FoundStream> streams = xdf::signals_in(location, file, contents);
  if (streams.empty()) {
    fail(ErrorCode::format, "{} has no stream of numbers at a regular rate{}", file.label(),
         contents->lost_bytes > 0 ? "; it is cut short or damaged" : "; read its markers with dspeventsrc");
  }
  return streams;
}

}  // namespace dsp
