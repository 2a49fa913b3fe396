// Reads the streams of an XDF file that have numbers at a regular rate.
#include <cstring>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/xdf/clock.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/metadata.h"

namespace dsp {
namespace xdf {
namespace {

/// Integers of 64 bits become float64.
std::optional<SampleFormat> format_named(const std::string& name) {
  static const std::map<std::string, SampleFormat> formats{
      {"int8", SampleFormat::s8},   {"int16", SampleFormat::s16},   {"int32", SampleFormat::s32},
      {"int64", SampleFormat::f64}, {"float32", SampleFormat::f32}, {"double64", SampleFormat::f64}};
  return formats.contains(name) ? std::optional(formats.at(name)) : std::nullopt;
}

/// Chunks that are decoded together.
struct ChunkGroup {
  FrameSpan frames;
  std::vector<SampleChunk> chunks;
};

class Samples final : public ChunkedRecording {
 public:
  Samples(InputFile file, Signal signal, SampleFormat format, bool is_int64, std::vector<ChunkGroup> groups)
      : ChunkedRecording(std::move(signal), format, groups.back().frames.end),
        file_(std::move(file)),
        is_int64_(is_int64),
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
      for_each_frame(file_, chunk, frame_bytes(),
                     [&](std::optional<double> /*time_s*/, std::string_view values) {
                       if (filled < to.size()) std::memcpy(&to[filled], values.data(), values.size());
                       filled += values.size();
                     });
    }
    if (filled != to.size()) fail(ErrorCode::read, "{} changed while it was being read", file_.label());
    for (std::size_t index = 0; is_int64_ && index < to.size(); index += 8) {
      std::int64_t count = 0;
      std::memcpy(&count, &to[index], 8);
      const auto value = static_cast<double>(count);
      std::memcpy(&to[index], &value, 8);
    }
  }

  InputFile file_;
  bool is_int64_;
  std::vector<ChunkGroup> groups_;
};

std::unique_ptr<Recording> open_samples(const std::filesystem::path& location,
                                        const std::shared_ptr<const Contents>& contents, std::uint32_t number,
                                        const OpenOptions& options, const Logger& logger) {
  constexpr std::size_t group_bytes = 1 << 20;
  constexpr std::int64_t max_unmarked_frames = 1024;
  InputFile file("location", location);
  const StreamContents& stream = contents->streams.at(number);
  if (contents->lost_bytes > 0 && !logger.expects_growth)
    logger.warn_of_loss(fmt::format("{} is cut short or damaged; its last {} bytes are not read",
                                    file.label(), contents->lost_bytes));
  if (stream.has_wrong_list)
    logger.warn(fmt::format("{}: the list of channels is ignored, since it does not have the stream's {}",
                            file.label(), stream.table.size()));
  const SampleFormat format = format_named(stream.format).value_or(SampleFormat::f32);
  const std::size_t frame_bytes = stream.table.size() * traits(format).bytes;
  const ClockMap map(stream.offsets);
  MarkedClock clock{"the clock of " + file.label(), {}, stream.nominal_hz};
  std::vector<ChunkGroup> groups(1);
  std::int64_t frame = 0;
  // The latest time, and that which the latest mark gives for the same frame.
  double time_s = 0, expected_s = 0;
  for (const SampleChunk chunk : stream.chunks) {
    if ((frame - groups.back().frames.first) * frame_bytes > group_bytes) groups.push_back({{frame, frame}});
    for_each_frame(file, chunk, frame_bytes, [&](std::optional<double> stamp_s, std::string_view /*values*/) {
      time_s = stamp_s.value_or(time_s + 1 / stream.nominal_hz);
      expected_s += 1 / stream.nominal_hz;
      if (frame == 0 || !(std::abs(time_s - expected_s) * stream.nominal_hz < 0.02) ||
          frame - clock.marks.back().frame >= max_unmarked_frames)
        clock.marks.push_back({frame, map.to_recorder_s(expected_s = time_s)});
      ++frame;
    });
    groups.back().chunks.push_back(chunk);
    groups.back().frames.end = frame;
  }
  std::erase_if(clock.marks, [](const TimeMark& mark) { return !(std::abs(mark.time_s) < 1e12); });
  allow_for_jitter(clock);
  const Timing timing = timing_by_marks(clock, frame, options, logger);
  auto samples =
      std::make_unique<Samples>(std::move(file), Signal{Rate::from_hz(timing.rate_hz), stream.table}, format,
                                stream.format == "int64", std::move(groups));
  return with_metadata(
      place_segments(std::move(samples), timing.segments),
      {.start_s = clock.marks.empty() ? std::nullopt : std::optional(clock.marks[0].time_s)});
}

}  // namespace
}  // namespace xdf

std::vector<FoundStream> find_xdf(const std::filesystem::path& location) {
  if (extension_of(location) != ".xdf") return {};
  const auto contents = std::make_shared<const xdf::Contents>(InputFile("location", location));
  std::map<std::string, int> uses;
  for (const auto& [number, stream] : contents->streams) ++uses[stream.name];
  std::vector<FoundStream> streams;
  for (const auto& [number, stream] : contents->streams) {
    if (!xdf::format_named(stream.format) || !(stream.nominal_hz > 0 && stream.nominal_hz < 1e9) ||
        stream.chunks.empty())
      continue;
    const std::string name = uses[stream.name] > 1 ? fmt::format("{}.{}", stream.name, number) : stream.name;
    streams.push_back({utf8(code_points(name)),
                       location,
                       {location},
                       std::bind_front(xdf::open_samples, location, contents, number)});
  }
  if (streams.empty()) {
    fail(ErrorCode::format, "{} has no stream of numbers at a regular rate{}",
         file_label("location", location), contents->lost_bytes > 0 ? "; it is cut short or damaged" : "");
  }
  return streams;
}

}  // namespace dsp
