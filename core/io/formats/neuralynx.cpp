// Reads Neuralynx's NCS files. Each has one channel: a header of text, and then records of up to 512 samples,
// each with the time of its first.
#include <map>

#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/file/binary_reader.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/joined_columns.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/metadata.h"

namespace dsp {
namespace {

constexpr std::uint64_t ncs_header_bytes = 16384;

#pragma pack(push, 1)
struct NcsRecord {
  std::uint64_t time_us;
  std::uint32_t channel, rate_hz, count;
  std::int16_t samples[512];
};
#pragma pack(pop)
static_assert(sizeof(NcsRecord) == 1044);

std::vector<NcsRecord> ncs_records(const InputFile& file, std::uint64_t first, std::uint64_t count) {
  std::vector<NcsRecord> records(count);
  file.read(ncs_header_bytes + first * sizeof(NcsRecord), std::as_writable_bytes(std::span(records)));
  return records;
}

struct NcsFile {
  explicit NcsFile(const std::filesystem::path& location);

  /// Channels belong together if this is the same.
  [[nodiscard]] auto times() const { return std::tuple(rate_hz, records, first_us, last_us); }

  std::filesystem::path path;
  Channel channel;
  double rate_hz = 0;
  /// By how much its timestamps are late.
  double delay_s = 0;
  std::uint64_t records = 0, first_us = 0, last_us = 0;
  bool is_cut = false;
};

NcsFile::NcsFile(const std::filesystem::path& location) : path(location) {
  const InputFile file("location", location);
  std::string header = BinaryReader(file).bytes(ncs_header_bytes);
  std::ranges::replace(header, '\0', '\n');
  std::map<std::string, std::string_view> values;
  for (std::string_view rest = header; !rest.empty();) {
    std::string_view line = take_until(rest, "\r\n");
    const std::string key = lower_case(take_until(line, " \t"));
    // The unit at the end of this key is in any encoding.
    values.emplace(key.starts_with("-dspfilterdelay") ? "-dspfilterdelay" : key, trimmed(line, " \t\""));
  }
  const auto number = [&](const char* key) {
    const std::optional<double> value = number_in_cell(values[lower_case(key)]);
    if (!value || !std::isnormal(*value) || *value < 0)
      fail(ErrorCode::format, "{} is not an NCS file of Neuralynx, or its header lacks {}", file.label(),
           key);
    return *value;
  };
  rate_hz = number("-SamplingFrequency");
  channel = {.name = std::string(values["-acqentname"]), .gain = 1e6 * number("-ADBitVolts"), .unit = "uV"};
  if (channel.name.empty())
    channel.name = values.contains("-nlx_base_class_name") ? std::string(values["-nlx_base_class_name"])
                                                           : location.stem().string();
  if (lower_case(values["-inputinverted"]) == "true") channel.gain = -channel.gain;
  if (const auto rail = parse_number<std::int16_t>(values["-admaxvalue"]); rail > 0 && rail < INT16_MAX)
    channel.adc_limit = *rail + 1;
  if (lower_case(values["-dspdelaycompensation"]) == "disabled")
    delay_s = 1e-6 * number_in_cell(values["-dspfilterdelay"]).value_or(0);
  records = (file.size() - ncs_header_bytes) / sizeof(NcsRecord);
  is_cut = (file.size() - ncs_header_bytes) % sizeof(NcsRecord) != 0;
  if (records == 0) return;
  first_us = ncs_records(file, 0, 1)[0].time_us;
  last_us = ncs_records(file, records - 1, 1)[0].time_us;
}

/// What all files of a stream share.
struct NcsIndex {
  /// The first frame of each record, and the number of all.
  std::vector<std::int64_t> starts{0};
  std::vector<std::uint64_t> times_us;
};

NcsIndex index_of(const NcsFile& first) {
  constexpr std::uint64_t at_once = 1024;
  const InputFile file("location", first.path);
  NcsIndex index;
  for (std::uint64_t done = 0; done < first.records; done += at_once) {
    for (const NcsRecord& record : ncs_records(file, done, std::min(at_once, first.records - done))) {
      if (record.count > std::size(record.samples))
        fail(ErrorCode::format, "{} is damaged in record {}", file.label(), index.starts.size());
      index.starts.push_back(index.starts.back() + record.count);
      index.times_us.push_back(std::uint64_t{record.time_us});
    }
  }
  return index;
}

void read_ncs(const std::filesystem::path& path, const NcsIndex& index, std::int64_t frame,
              std::span<std::byte> to) {
  const InputFile file("", path);
  std::size_t place = std::ranges::upper_bound(index.starts, frame) - index.starts.begin() - 1;
  const std::size_t end =
      std::ranges::lower_bound(index.starts, frame + std::ssize(to) / 2) - index.starts.begin();
  for (const NcsRecord& record : ncs_records(file, place, end - place)) {
    if (record.time_us != index.times_us[place] ||
        record.count != index.starts[place + 1] - index.starts[place])
      fail(ErrorCode::format,
           "record {} of {} has another time than that of the other channels; read that file alone",
           place + 1, file.label());
    const std::size_t skipped = 2 * (frame - index.starts[place]),
                      size = std::min(2 * std::size_t{record.count} - skipped, to.size());
    std::ranges::copy(
        std::as_bytes(std::span(&record, 1)).subspan(offsetof(NcsRecord, samples) + skipped, size),
        to.begin());
    to = to.subspan(size);
    frame = index.starts[++place];
  }
}

std::unique_ptr<Recording> open_ncs(const std::vector<NcsFile>& files, const OpenOptions& options,
                                    const Logger& logger) {
  const auto index = std::make_shared<const NcsIndex>(index_of(files[0]));
  MarkedClock clock{"the clock of " + file_label("location", files[0].path), {}, files[0].rate_hz};
  for (std::size_t record = 0; record < index->times_us.size(); ++record) {
    if (index->starts[record + 1] > index->starts[record])
      clock.marks.push_back({index->starts[record],
                             1e-6 * static_cast<double>(static_cast<std::int64_t>(index->times_us[record] -
                                                                                  files[0].first_us))});
  }
  clock.usual_hz = clock.median_hz();
  clock.tolerance_s = 0.6 / clock.nominal_hz + 2e-6;
  const StoredTiming timing = timing_by_marks(clock, index->starts.back(), options, logger);
  std::vector<Columns> columns;
  for (const NcsFile& file : files) {
    if (file.is_cut && !logger.expects_growth)
      logger.warn_of_loss(
          fmt::format("{} ends within a record; reading {} whole records", file.path.string(), file.records));
    columns.push_back(
        {{file.channel}, [path = file.path, index](std::int64_t frame, std::span<std::byte> to) {
           read_ncs(path, *index, frame, to);
         }});
  }
  // The first records may be empty.
  const double first_s =
      1e-6 * static_cast<double>(files[0].first_us) + (clock.marks.empty() ? 0 : clock.marks[0].time_s);
  return with_metadata(place_segments(join_columns(Rate::from_hz(timing.rate_hz), SampleFormat::s16,
                                                   index->starts.back(), std::move(columns)),
                                      timing.segments),
                       {.start_s = first_s - files[0].delay_s});
}

}  // namespace

std::vector<FoundStream> neuralynx_streams(const std::vector<std::filesystem::path>& files) {
  std::vector<FoundStream> streams;
  std::vector<std::vector<NcsFile>> groups;
  for (const std::filesystem::path& path : files) try {
      NcsFile file(path);
      // Cheetah leaves a header for each channel that was not recorded.
      if (file.records == 0 && !file.is_cut && files.size() > 1) continue;
      const auto group =
          std::ranges::find(groups, file.times(), [](const auto& members) { return members[0].times(); });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(file));
    } catch (const Error&) {
      streams.push_back(damaged_stream(path));
    }
  for (const std::vector<NcsFile>& group : groups) {
    const NcsFile& first = group[0];
    const bool shares_rate =
        std::ranges::count(groups, first.rate_hz, [](const auto& members) { return members[0].rate_hz; }) > 1;
    FoundStream& stream = streams.emplace_back(FoundStream{
        fmt::format("{:.6g}Hz{}", first.rate_hz, shares_rate ? "." + first.path.stem().string() : ""),
        first.path.parent_path(),
        {},
        std::bind_front(open_ncs, group)});
    for (const NcsFile& file : group) stream.files.push_back(file.path);
  }
  return streams;
}

std::vector<FoundStream> find_neuralynx(const std::filesystem::path& location) {
  return extension_of(location) == ".ncs" ? neuralynx_streams({location}) : std::vector<FoundStream>();
}

}  // namespace dsp
