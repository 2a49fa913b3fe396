// Reads Blackrock's NSx files, of the specifications 2.1 to 3.0.
//
// From 2.2 on the frames come in packets, each with a timestamp. A pause begins a new packet. With a clock by
// the Precision Time Protocol (PTP), every frame is a packet.
#include <array>
#include <map>

#include "core/base/text.h"
#include "core/io/file/binary_reader.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/metadata.h"

namespace dsp {
namespace {

/// A period is counted in ticks of this rate, whatever the timestamps' is.
constexpr std::int32_t nsx_clock_hz = 30000;

struct NsxHeader {
  [[nodiscard]] std::uint64_t frame_bytes() const { return 2 * signal.channels(); }
  /// A byte of 1, the timestamp and the number of frames.
  [[nodiscard]] std::uint64_t packet_bytes() const { return 5 + stamp_bytes; }

  Signal signal;
  std::uint64_t bytes = 0;
  /// 0 in 2.1, which has no packets.
  std::size_t stamp_bytes = 0;
  double ticks_hz = nsx_clock_hz;
  /// Only in 2.1.
  std::vector<std::uint32_t> ids;
};

/// Electrodes are in µV, and analog inputs in V.
Channel nsx_channel(std::string name, bool is_analog, double uv_per_count, double offset_uv) {
  const double scale = is_analog ? 1e-6 : 1;
  return {std::move(name), is_analog ? ChannelKind::analog : ChannelKind::electrode, uv_per_count * scale,
          offset_uv * scale, is_analog ? "V" : "uV"};
}

Channel next_nsx_channel(BinaryReader& reader, const std::string& label) {
  if (reader.bytes(2) != "CC") fail(ErrorCode::format, "{} has a damaged list of channels", label);
  const auto id = reader.next<std::uint16_t>();
  std::string name(trimmed(reader.text(16)));
  reader.position += 2;
  const auto [min_count, max_count, minimum, maximum] = reader.next<std::array<std::int16_t, 4>>();
  const std::string unit = reader.text(16);
  // Its filters.
  reader.bytes(20);
  if (name.empty()) name = fmt::format("chan{}", id);
  const double microvolts = microvolts_in(trimmed(unit)).value_or(1),
               gain = microvolts * (maximum - minimum) / (max_count - min_count);
  // An amplifier's range is 8 mV, and an analog input's 5 V. Users may rename both.
  const bool is_analog = microvolts * std::max(std::abs(minimum), std::abs(maximum)) > 1e6;
  return nsx_channel(name, is_analog, gain, microvolts * minimum - min_count * gain);
}

NsxHeader read_nsx_header(const InputFile& file) {
  BinaryReader reader(file);
  const std::string mark = reader.bytes(8);
  const bool is_old = mark == "NEURALSG";
  if (!is_old && mark != "NEURALCD" && mark != "BRSMPGRP")
    fail(ErrorCode::format, "{} is not an NSx file of Blackrock", file.label());
  NsxHeader header;
  if (!is_old) header.stamp_bytes = reader.next<std::uint8_t>() >= 3 ? 8 : 4;
  reader.position = is_old ? 24 : 286;
  const auto period = reader.next<std::int32_t>();
  if (!is_old) header.ticks_hz = reader.next<std::array<std::uint32_t, 5>>()[0];
  if (period <= 0 || header.ticks_hz == 0)
    fail(ErrorCode::format, "{} gives no rate; it is damaged", file.label());
  header.signal.rate = {nsx_clock_hz, period};
  for (std::size_t count = checked_channels(file.label(), reader.next<std::uint32_t>()); count > 0; --count) {
    if (is_old) header.ids.push_back(reader.next<std::uint32_t>());
    header.signal.table.push_back(is_old ? Channel{} : next_nsx_channel(reader, file.label()));
  }
  header.bytes = reader.position;
  return header;
}

/// The µV of a count on each channel, which in 2.1 only the NEV file has.
std::map<std::uint32_t, double> gains_in_nev(const std::filesystem::path& nev) {
  std::map<std::uint32_t, double> gains;
  if (!exists_at(nev)) return gains;
  const InputFile file("", nev);
  BinaryReader reader(file, 332);
  for (auto count = reader.next<std::uint32_t>(); count > 0; --count) {
    const bool is_of_channel = reader.bytes(8) == "NEUEVWAV";
    const auto fields = reader.next<std::array<std::uint16_t, 12>>();
    if (is_of_channel && fields[2] != 0) gains[fields[0]] = nev_uv_per_count(fields[2]);
  }
  return gains;
}

std::unique_ptr<Recording> open_old_nsx(const std::filesystem::path& location, NsxHeader header,
                                        const OpenOptions& options, const Logger& logger) {
  constexpr std::uint32_t last_electrode = 128;
  const std::map<std::uint32_t, double> gains = gains_in_nev(sibling(location, ".nev"));
  InputFile file("location", location);
  for (std::size_t index = 0; const std::uint32_t id : header.ids) {
    if (!gains.contains(id) && !options.gain)
      fail(ErrorCode::settings,
           "{} has its gains in {}, which is missing or lacks channel {}; restore it, or set gain in µV",
           file.label(), sibling(location, ".nev").string(), id);
    const bool is_analog = id > last_electrode;
    header.signal.table[index++] =
        nsx_channel(is_analog ? fmt::format("ainp{}", id - last_electrode) : fmt::format("chan{}", id),
                    is_analog, gains.contains(id) ? gains.at(id) : options.gain.value_or(1), 0);
  }
  return open_interleaved(std::move(file), {header.signal, SampleFormat::s16, header.bytes}, logger);
}

/// Frames that lie `stride` bytes apart.
struct NsxStretch {
  std::int64_t first_frame;
  std::uint64_t position, stride;
};

/// The packets from one reset of the clock to the next.
struct NsxRun {
  std::vector<NsxStretch> stretches;
  std::vector<TimeMark> marks;
  std::int64_t frames = 0;
  /// Why the file ends badly, if it does.
  std::string damage;
};

double nsx_time_s(BinaryReader& reader, const NsxHeader& header) {
  return static_cast<double>(header.stamp_bytes == 8 ? reader.next<std::uint64_t>()
                                                     : reader.next<std::uint32_t>()) /
         header.ticks_hz;
}

/// Reads the time of every few thousandth frame, and of all between two that are not as far apart as they
/// should be.
NsxRun scan_single_frames(const InputFile& file, const NsxHeader& header) {
  constexpr std::int64_t step = 4096;
  const std::uint64_t stride = header.packet_bytes() + header.frame_bytes(),
                      present = file.size() - header.bytes;
  NsxRun run{{{0, header.bytes + header.packet_bytes(), stride}},
             {},
             static_cast<std::int64_t>(present / stride),
             present % stride == 0 ? "" : "ends within a packet"};
  const auto mark_at = [&](std::int64_t frame) {
    BinaryReader reader(file, header.bytes + frame * stride);
    const bool is_packet = reader.next<std::uint8_t>() == 1;
    const double time_s = nsx_time_s(reader, header);
    if (!is_packet || reader.next<std::uint32_t>() != 1)
      fail(ErrorCode::format, "{} has a damaged packet at frame {}", file.label(), frame);
    return TimeMark{frame, time_s};
  };
  const std::function<void(TimeMark)> add_up_to = [&](TimeMark last) {
    const TimeMark first = run.marks.back();
    const auto frames = static_cast<double>(last.frame - first.frame);
    if (frames > 1 && std::abs((last.time_s - first.time_s) * header.signal.rate.hz() - frames) > 0.5) {
      add_up_to(mark_at((first.frame + last.frame) / 2));
      return add_up_to(last);
    }
    run.marks.push_back(last);
  };
  run.marks.push_back(mark_at(0));
  while (run.marks.back().frame + 1 < run.frames)
    add_up_to(mark_at(std::min(run.marks.back().frame + step, run.frames - 1)));
  return run;
}

std::vector<NsxRun> scan_packets(const InputFile& file, const NsxHeader& header) {
  std::vector<NsxRun> runs(1);
  for (BinaryReader reader(file, header.bytes); reader.left() > 0 && runs.back().damage.empty();) {
    if (reader.left() < header.packet_bytes() || reader.next<std::uint8_t>() != 1) {
      runs.back().damage = "has bytes after its last packet";
      break;
    }
    const double time_s = nsx_time_s(reader, header);
    std::uint64_t frames = reader.next<std::uint32_t>();
    const std::uint64_t present = reader.left() / header.frame_bytes();
    if (frames == 1 && present > 0 && header.ticks_hz > nsx_clock_hz && runs.back().marks.empty())
      return {scan_single_frames(file, header)};
    // The number is written when the packet ends, so after a crash it is 0.
    const bool is_unfinished = frames == 0 && present > 0 && BinaryReader(reader).next<std::uint8_t>() != 1;
    const NsxRun& last = runs.back();
    if (!last.marks.empty() &&
        time_s < last.marks.back().time_s +
                     header.signal.rate.seconds(last.frames - last.marks.back().frame) - 0.05)
      runs.emplace_back();
    NsxRun& run = runs.back();
    if (is_unfinished || frames > present) run.damage = "was not closed, or is cut short";
    if (!run.damage.empty()) frames = present;
    if (frames == 0) continue;
    if (run.marks.size() + runs.size() > max_stored_segments || runs.size() > 1000)
      fail(ErrorCode::format, "{} has too many pauses", file.label());
    run.marks.push_back({run.frames, time_s});
    run.stretches.push_back({run.frames, reader.position, header.frame_bytes()});
    run.frames += static_cast<std::int64_t>(frames);
    reader.position += frames * header.frame_bytes();
  }
  return runs;
}

class NsxPackets final : public Recording {
 public:
  NsxPackets(InputFile file, Signal signal, const NsxRun& run)
      : Recording(std::move(signal), SampleFormat::s16, run.frames),
        file_(std::move(file)),
        stretches_(run.stretches) {}

  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override {
    if (stretches_.size() != 1 || stretches_[0].stride != frame_bytes()) return {};
    return {{file_.absolute_path(), stretches_[0].position, frames(), 0, {0, frames()}}};
  }

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    for (auto next = std::ranges::upper_bound(stretches_, first_frame, {}, &NsxStretch::first_frame);
         !to.empty(); ++next) {
      const NsxStretch& stretch = next[-1];
      const std::size_t count = std::min<std::size_t>(
          to.size() / frame_bytes(), (next == stretches_.end() ? frames() : next->first_frame) - first_frame);
      const std::uint64_t position = stretch.position + (first_frame - stretch.first_frame) * stretch.stride;
      if (stretch.stride == frame_bytes()) {
        file_.read(position, to.first(count * frame_bytes()));
      } else {
        std::vector<std::byte> packets((count - 1) * stretch.stride + frame_bytes());
        file_.read(position, packets);
        for (std::size_t frame = 0; frame < count; ++frame)
          std::memcpy(&to[frame * frame_bytes()], &packets[frame * stretch.stride], frame_bytes());
      }
      to = to.subspan(count * frame_bytes());
      first_frame += static_cast<std::int64_t>(count);
    }
  }

 private:
  InputFile file_;
  std::vector<NsxStretch> stretches_;
};

std::unique_ptr<Recording> open_nsx(const std::filesystem::path& location, const NsxHeader& header,
                                    const NsxRun& run, const OpenOptions& options, const Logger& logger) {
  InputFile file("location", location);
  if (!run.damage.empty() && !logger.expects_growth)
    logger.warn_of_loss(fmt::format("{} {}; reading {} whole frames", file.label(), run.damage, run.frames));
  Signal signal = header.signal;
  // The timestamp of a packet need not fall on a frame of a slower signal.
  const double tolerance_s = (header.ticks_hz > nsx_clock_hz ? 0.6 : 1.01) / signal.rate.hz();
  // Only a clock by PTP is not the one that samples.
  OpenOptions timed = options;
  if (header.ticks_hz <= nsx_clock_hz) timed.rate_hz = signal.rate.hz();
  const StoredTiming timing = timing_by_marks(
      {"the clock of " + file.label(), run.marks, signal.rate.hz(), tolerance_s}, run.frames, timed, logger);
  signal.rate = Rate::from_hz(timing.rate_hz);
  return with_metadata(
      place_segments(std::make_unique<NsxPackets>(std::move(file), signal, run), timing.segments),
      {.start_s = run.marks.empty() ? 0 : run.marks[0].time_s});
}

}  // namespace

double nev_uv_per_count(std::uint16_t nanovolts) {
  // An analog input's 152588 nV do not fit the field, and have lost their top bits.
  return nanovolts == 21516 ? 5e6 / 32767 : nanovolts / 1e3;
}

std::vector<FoundStream> find_blackrock(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension.size() != 4 || !extension.starts_with(".ns") || !trailing_number(extension)) return {};
  const InputFile file("location", location);
  const NsxHeader header = read_nsx_header(file);
  const std::string name = extension.substr(1);
  if (header.stamp_bytes == 0)
    return {{name, location, {location}, std::bind_front(open_old_nsx, location, header)}};
  std::vector<FoundStream> streams;
  const std::vector<NsxRun> runs = scan_packets(file, header);
  for (const NsxRun& run : runs)
    streams.push_back({runs.size() == 1 ? name : fmt::format("{}.part{}", name, streams.size() + 1),
                       location,
                       {location},
                       std::bind_front(open_nsx, location, header, run)});
  // Processors that start together often store one frame before they reset their clocks.
  if (runs.size() == 2 && runs[0].frames == 1) streams[1].is_main = true;
  return streams;
}

}  // namespace dsp
