// Reads Intan's RHD and RHS recordings. Their samples follow the header in blocks, or lie beside a header
// named info, in a file for each kind of signal or for each channel.
#include "core/base/text.h"
#include "core/io/file/binary_reader.h"
#include "core/io/formats/intan/header.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/joined_columns.h"
#include "core/io/layouts/joined_recording.h"
#include "core/io/layouts/planar_file.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/metadata.h"

namespace dsp {
namespace intan {
namespace {

namespace fs = std::filesystem;
using SharedHeader = std::shared_ptr<const Header>;

struct StreamKinds {
  const char* name;
  std::vector<Kind> kinds;
};

const std::vector<StreamKinds>& stream_kinds() {
  static const std::vector<StreamKinds> all{
      {"amplifier",
       {Kind::amplifier, Kind::analog_in, Kind::analog_out, Kind::digital_in, Kind::digital_out}},
      {"auxiliary", {Kind::auxiliary}},
      {"supply", {Kind::supply, Kind::temperature}},
      {"dc", {Kind::dc}},
      {"stimulation", {Kind::stimulation}}};
  return all;
}

void change_words(std::span<std::byte> bytes, const auto& change) {
  for (std::size_t index = 0; index < bytes.size(); index += 2) {
    std::uint16_t word = 0;
    std::memcpy(&word, &bytes[index], 2);
    word = static_cast<std::uint16_t>(change(word));
    std::memcpy(&bytes[index], &word, 2);
  }
}

/// The low byte is the number of steps, and the next bit the sign. The top bits are flags.
int decoded_current(std::uint16_t word) { return (word & 0x100) != 0 ? -(word & 0xFF) : word & 0xFF; }

/// The segments of a stream that has a sample for each `step` of the amplifier's frames, and the number of
/// its first frame.
std::pair<std::vector<StoredSegment>, std::int64_t> numbered_segments(
    const InputFile& file, const std::function<std::uint64_t(std::int64_t)>& position_of,
    std::int64_t numbered, std::int64_t frames, std::int64_t step, const OpenOptions& options) {
  const auto stored_at = [&](std::int64_t frame) {
    return BinaryReader(file, position_of(frame)).next<std::uint32_t>();
  };
  const std::uint32_t first = numbered > 0 ? stored_at(0) : 0;
  const auto read = [&](std::int64_t frame, std::span<std::int64_t> to) {
    // The numbers wrap around after 20 hours.
    for (std::int64_t& number : to) {
      number = frame + static_cast<std::int32_t>(stored_at(frame * step) - first -
                                                 static_cast<std::uint32_t>(frame * step)) /
                           step;
      ++frame;
    }
  };
  return {
      segments_by_numbers({"the sample numbers of " + file.label(), numbered / step, read}, frames, options),
      static_cast<std::int32_t>(first)};
}

struct Opened {
  std::unique_ptr<Recording> recording;
  /// Its first frame on the recorder's clock, at the amplifier's rate.
  std::int64_t first_number;
};

Opened open_blocks(const fs::path& path, const Header& header, const StreamKinds& stream,
                   const OpenOptions& options, const Logger& logger) {
  InputFile file("location", path);
  const std::uint64_t present = file.size() - std::min(header.bytes, file.size());
  Records records{header.bytes, static_cast<std::int64_t>(present / header.block_bytes()),
                  header.block_bytes(), header.block_samples(stream.kinds[0])};
  if (present % records.bytes != 0 && !logger.expects_growth)
    logger.warn_of_loss(
        fmt::format("{} ends within a block; reading {} whole blocks", file.label(), records.count));
  const std::int64_t step = header.block_frames / records.frames, frames = records.count * records.frames;
  Signal signal{Rate::from_hz(header.rate_hz).times({1, step})};
  for (const Kind kind : stream.kinds) {
    for (std::size_t index = 0; const Channel& channel : header.table(kind)) {
      signal.table.push_back(channel);
      records.starts.push_back(header.block_offset(kind) + 2 * records.frames * index++);
    }
  }
  checked_channels(file.label(), signal.channels());
  const auto [segments, first_number] = numbered_segments(
      file,
      [&](std::int64_t frame) {
        return header.bytes + frame / header.block_frames * records.bytes + frame % header.block_frames * 4;
      },
      frames * step, frames, step, options);
  std::unique_ptr<Recording> stored = open_records(std::move(file), signal, SampleFormat::u16, records);
  if (stream.kinds[0] == Kind::stimulation) {
    const auto read = [words = std::shared_ptr(std::move(stored))](std::int64_t first,
                                                                   std::span<std::byte> to) {
      words->read_stored(first, to);
      change_words(to, decoded_current);
    };
    stored = join_columns(signal.rate, SampleFormat::s16, frames, {{signal.table, read}});
  }
  return {place_segments(std::move(stored), segments), first_number};
}

/// Each file is placed by its first sample number.
std::unique_ptr<Recording> open_files(const std::vector<std::pair<fs::path, SharedHeader>>& files,
                                      const StreamKinds& stream, const OpenOptions& options,
                                      const Logger& logger) {
  const Header& first_header = *files[0].second;
  Opened first = open_blocks(files[0].first, first_header, stream, options, logger);
  const Metadata metadata{.start_s = static_cast<double>(first.first_number) / first_header.rate_hz};
  if (files.size() == 1) return with_metadata(std::move(first.recording), metadata);
  const std::int64_t step = first_header.block_frames / first_header.block_samples(stream.kinds[0]);
  std::vector<Stretch> stretches;
  std::int64_t number = first.first_number;
  for (const auto& file : files) {
    const auto open = [=, &stream](const Logger& with) {
      return open_blocks(file.first, *file.second, stream, options, with);
    };
    const Opened later = &file == files.data() ? Opened{} : open(logger);
    const Opened& opened = later.recording ? later : first;
    number += static_cast<std::uint32_t>(opened.first_number - number);
    const std::int64_t shift =
        std::max((number - first.first_number) / step, stretches.empty() ? 0 : stretches.back().frames.end);
    for (const FrameSpan run : opened.recording->runs())
      stretches.push_back({{run.first + shift, run.end + shift}, run.first, [open] {
                             return std::shared_ptr(open({}).recording);
                           }});
  }
  return with_metadata(
      join_stretches(first.recording->signal(), first.recording->format(), std::move(stretches)), metadata);
}

/// A file beside the header, with some inputs of one kind.
struct LooseFile {
  fs::path path;
  Kind kind;
  /// The index of its only input, or nothing if it has all.
  std::optional<std::size_t> input;
  /// Whether it is an amplifier.dat in which the auxiliary inputs follow the electrodes.
  bool is_shared = false;
};

/// RHX can put the auxiliary inputs into amplifier.dat, and only the sizes of the files then show that.
bool shares_amplifier_file(const fs::path& folder, const Header& header) {
  const fs::path samples = file_in(folder, "amplifier.dat"), numbers = file_in(folder, "time.dat");
  const std::uint64_t own = 2 * header.channels(Kind::amplifier),
                      all = own + 2 * header.channels(Kind::auxiliary);
  if (own == 0 || all == own || !exists_at(samples) || exists_at(file_in(folder, "auxiliary.dat")))
    return false;
  const std::uint64_t size = InputFile("", samples).size(),
                      frames = exists_at(numbers) ? InputFile("", numbers).size() / 4 : 0;
  if (frames > 0) return size / frames > (own + all) / 2 - 1 && size / frames <= all + (all - own) / 2;
  return size % (all * header.block_frames) == 0 && size % (own * header.block_frames) != 0;
}

std::vector<LooseFile> loose_files(const fs::path& folder, const Header& header, const StreamKinds& stream) {
  static const std::map<Kind, std::pair<const char*, const char*>> names{
      {Kind::amplifier, {"amplifier", "amp"}},     {Kind::dc, {"dcamplifier", "dc"}},
      {Kind::stimulation, {"stim", "stim"}},       {Kind::auxiliary, {"auxiliary", "aux"}},
      {Kind::supply, {"supply", "vdd"}},           {Kind::analog_in, {"analogin", "board"}},
      {Kind::analog_out, {"analogout", "board"}},  {Kind::digital_in, {"digitalin", "board"}},
      {Kind::digital_out, {"digitalout", "board"}}};
  const bool is_shared = shares_amplifier_file(folder, header);
  std::vector<LooseFile> files;
  for (const Kind kind : stream.kinds) {
    if (!header.inputs.contains(kind) || !names.contains(kind)) continue;
    if (is_shared && (kind == Kind::amplifier || kind == Kind::auxiliary)) {
      files.push_back({file_in(folder, "amplifier.dat"), kind, {}, true});
      continue;
    }
    const auto [whole, prefix] = names.at(kind);
    if (const fs::path path = file_in(folder, fmt::format("{}.dat", whole)); exists_at(path)) {
      files.push_back({path, kind});
      continue;
    }
    for (std::size_t index = 0; const Input& input : header.inputs.at(kind)) {
      const fs::path path =
          file_in(folder, fs::path(fmt::format("{}-{}.dat", prefix, input.native_name)).filename());
      if (exists_at(path)) files.push_back({path, kind, index});
      ++index;
    }
  }
  return files;
}

std::size_t frame_bytes_of(const LooseFile& file, const Header& header) {
  if (file.is_shared) return 2 * (header.channels(Kind::amplifier) + header.channels(Kind::auxiliary));
  return file.input ? 2 : 2 * header.channels(file.kind);
}

/// The amplifier's samples are signed there, so all others are made so too.
Columns loose_columns(const LooseFile& file, const Header& header) {
  Columns columns{header.table(file.kind)};
  const bool is_word = columns.table[0].kind == ChannelKind::digital,
             is_signed = file.kind == Kind::amplifier || file.kind == Kind::stimulation;
  if (file.input && !is_word) columns.table = {columns.table[*file.input]};
  for (Channel& channel : columns.table)
    channel.offset = is_word || is_signed ? 0 : channel.offset + 32768 * channel.gain;
  if (file.is_shared) {
    columns.read = [path = file.path, stride = frame_bytes_of(file, header), own = 2 * columns.table.size(),
                    skipped = file.kind == Kind::amplifier ? 0 : 2 * header.channels(Kind::amplifier)](
                       std::int64_t first, std::span<std::byte> to) {
      std::vector<std::byte> all(to.size() / own * stride);
      InputFile("", path).read(first * stride, all);
      for (std::size_t frame = 0; frame < to.size() / own; ++frame)
        std::memcpy(&to[frame * own], &all[frame * stride + skipped], own);
    };
    return columns;
  }
  const int bit = is_word && file.input ? header.inputs.at(file.kind)[*file.input].bit : -1;
  columns.read = [=, frame_bytes = 2 * columns.table.size()](std::int64_t first, std::span<std::byte> to) {
    InputFile("", file.path).read(first * frame_bytes, to);
    if (file.kind == Kind::stimulation) change_words(to, decoded_current);
    if (bit >= 0) change_words(to, [&](std::uint16_t word) { return word != 0 ? 1 << bit : 0; });
    if (!is_word && !is_signed) change_words(to, [](std::uint16_t word) { return word ^ 0x8000; });
  };
  return columns;
}

/// Makes one word of two.
void add_lines(Columns& word, const Columns& line) {
  word.read = [some = word.read, more = line.read](std::int64_t first, std::span<std::byte> to) {
    std::vector<std::byte> others(to.size());
    some(first, to);
    more(first, others);
    std::ranges::transform(to, others, to.begin(), std::bit_or());
  };
}

/// A file that another program has rewritten with more or fewer channels would be read as noise.
void check_width(const LooseFile& file, const Header& header, std::uint64_t frames) {
  const InputFile opened("", file.path);
  const std::uint64_t listed = frame_bytes_of(file, header) / 2;
  if (listed > 1 && frames > 0 && opened.size() > 0 && opened.size() % (2 * frames) == 0 &&
      opened.size() / (2 * frames) != listed)
    fail(ErrorCode::format,
         "{} has {} samples for each frame in time.dat, but its header lists {} channels; if the header is "
         "right, remove time.dat",
         opened.label(), opened.size() / (2 * frames), listed);
}

std::unique_ptr<Recording> open_loose(const fs::path& info, const SharedHeader& header,
                                      const StreamKinds& stream, const OpenOptions& options,
                                      const Logger& logger) {
  const std::vector<LooseFile> files = loose_files(info.parent_path(), *header, stream);
  std::vector<Columns> all;
  std::vector<std::uint64_t> lengths;
  std::size_t electrodes = 0;
  for (const LooseFile& file : files) {
    const Columns columns = loose_columns(file, *header);
    lengths.push_back(InputFile("", file.path).size() / frame_bytes_of(file, *header));
    electrodes += file.kind == Kind::amplifier ? columns.table.size() : 0;
    const bool adds_line = columns.table[0].kind == ChannelKind::digital && !all.empty() &&
                           all.back().table[0] == columns.table[0];
    adds_line ? add_lines(all.back(), columns) : all.push_back(columns);
  }
  if (files.empty())
    fail(ErrorCode::not_found, "{} has no samples, and their .dat files are not beside it",
         file_label("location", info));
  if (stream.kinds[0] == Kind::amplifier && electrodes < header->channels(Kind::amplifier))
    logger.warn(fmt::format("{} lists {} electrodes, but only {} have a file", file_label("location", info),
                            header->channels(Kind::amplifier), electrodes));
  const auto frames = static_cast<std::int64_t>(std::ranges::min(lengths));
  std::pair<std::vector<StoredSegment>, std::int64_t> numbered{{{{0, frames}}}, 0};
  if (const fs::path path = file_in(info.parent_path(), "time.dat"); exists_at(path)) {
    const InputFile numbers("", path);
    lengths.push_back(numbers.size() / 4);
    if (!logger.expects_growth) check_width(files[0], *header, lengths.back());
    numbered = numbered_segments(
        numbers, [](std::int64_t frame) { return 4 * frame; }, static_cast<std::int64_t>(lengths.back()),
        frames, 1, options);
  }
  if (const auto [least, most] = std::ranges::minmax(lengths); least < most && !logger.expects_growth)
    logger.warn_of_loss(fmt::format("the files beside {} have from {} to {} frames; reading {}",
                                    file_label("location", info), least, most, frames));
  // The slower signals repeat each sample there.
  return with_metadata(
      place_segments(join_columns(Rate::from_hz(header->rate_hz), SampleFormat::s16, frames, std::move(all)),
                     numbered.first),
      {.start_s = static_cast<double>(numbered.second) / header->rate_hz});
}

std::vector<FoundStream> loose_streams(const fs::path& info, const SharedHeader& header) {
  std::vector<FoundStream> streams;
  for (const StreamKinds& stream : stream_kinds()) {
    FoundStream found{stream.name,
                      info.parent_path(),
                      {info},
                      std::bind_front(open_loose, info, header, std::cref(stream))};
    for (const LooseFile& file : loose_files(info.parent_path(), *header, stream))
      found.files.push_back(file.path);
    found.is_main = stream.kinds[0] == Kind::amplifier;
    if (found.is_main || found.files.size() > 1) streams.push_back(std::move(found));
  }
  return streams;
}

/// Files with the same channels, whose sample numbers go on from one to the next.
struct Session {
  [[nodiscard]] std::vector<FoundStream> streams() const {
    std::vector<FoundStream> all;
    for (const StreamKinds& stream : stream_kinds()) {
      if (std::ranges::none_of(stream.kinds,
                               [&](Kind kind) { return files[0].second->inputs.contains(kind); }))
        continue;
      FoundStream& found = all.emplace_back(FoundStream{
          stream.name, files[0].first, {}, std::bind_front(open_files, files, std::cref(stream))});
      for (const auto& [path, header] : files) found.files.push_back(path);
      found.is_main = stream.kinds[0] == Kind::amplifier;
    }
    return all;
  }

  std::vector<std::pair<fs::path, SharedHeader>> files;
  /// The number that follows its last.
  std::uint32_t next_number = 0;
  /// That of its files, without their date and time.
  std::string base_name;
};

/// Intan's programs end a name with _YYMMDD_HHMMSS.
std::string base_name_of(const fs::path& path) {
  constexpr std::size_t suffix_letters = 14;
  std::string stem = path.stem();
  const std::size_t length = stem.size() - std::min(stem.size(), suffix_letters);
  return stem.find_first_not_of("_0123456789", length) == std::string::npos ? stem.substr(0, length) : stem;
}

}  // namespace
}  // namespace intan

std::vector<FoundStream> intan_streams(const std::vector<std::filesystem::path>& files) {
  using namespace intan;
  std::vector<FoundStream> streams;
  std::vector<Session> sessions;
  for (const fs::path& path : files) try {
      const InputFile file("location", path);
      const auto header = std::make_shared<const Header>(file);
      const std::uint64_t blocks = (file.size() - header->bytes) / header->block_bytes();
      if (file.size() == header->bytes && (files.size() == 1 || lower_case(path.stem().string()) == "info")) {
        std::ranges::move(loose_streams(path, header), std::back_inserter(streams));
        continue;
      }
      if (blocks == 0 && files.size() > 1) continue;
      const auto number_at = [&](std::uint64_t block) {
        return blocks == 0
                   ? 0
                   : BinaryReader(file, header->bytes + block * header->block_bytes()).next<std::uint32_t>();
      };
      const auto continues = [&](const Session& session) {
        const Header& before = *session.files[0].second;
        return session.base_name == base_name_of(path) && before.inputs == header->inputs &&
               before.rate_hz == header->rate_hz && before.block_frames == header->block_frames &&
               before.board_mode == header->board_mode &&
               before.stimulation_step_a == header->stimulation_step_a &&
               static_cast<std::int32_t>(number_at(0) - session.next_number) >= 0;
      };
      if (sessions.empty() || !continues(sessions.back()))
        sessions.push_back({.base_name = base_name_of(path)});
      sessions.back().files.emplace_back(path, header);
      sessions.back().next_number = number_at(blocks - 1) + header->block_frames;
    } catch (const Error&) {
      streams.push_back(damaged_stream(path));
    }
  for (const Session& session : sessions) std::ranges::move(session.streams(), std::back_inserter(streams));
  return streams;
}

std::vector<FoundStream> find_intan(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension == ".rhd" || extension == ".rhs") return intan_streams({location});
  for (const char* name : {"info.rhd", "info.rhs"}) {
    const std::filesystem::path info =
        location.filename() == "amplifier.dat" ? file_in(location.parent_path(), name) : "";
    if (exists_at(info)) return intan_streams({info});
  }
  return {};
}

}  // namespace dsp
