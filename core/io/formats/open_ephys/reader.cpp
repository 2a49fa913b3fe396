// Reads the binary format of Open Ephys. Record Node/experiment1/recording1/structure.oebin describes each
// continuous/STREAM/continuous.dat, which holds interleaved int16.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/open_ephys/clocks.h"
#include "core/io/formats/open_ephys/settings.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/metadata.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

bool mentions(const std::string& text, std::string_view word) { return text.find(word) != std::string::npos; }

/// bit_volts gives µV for electrodes and volts for all else. Before GUI 1.0 `units` is empty, or says "uV"
/// for both, and there is no `type`.
Channel open_ephys_channel(const Json& entry, const Json& stream) {
  Channel channel{.name = entry["channel_name"].text(), .gain = entry["bit_volts"].number()};
  const std::string& name = channel.name;
  if (name.ends_with("_SYNC")) return {name, ChannelKind::digital};
  const std::string unit = entry["units"].text("");
  const bool is_auxiliary = mentions(name, "ADC") || mentions(name, "AUX") ||
                            mentions(stream["source_processor_name"].text(""), "NI-DAQ");
  const bool is_of_electrode = unit.empty() || microvolts_in(unit).value_or(1e6) < 1e6;
  if (!is_auxiliary && is_of_electrode && entry["type"].number(0) == 0) {
    channel.gain *= microvolts_in(unit).value_or(1);
    channel.unit = "uV";
  } else {
    channel.kind = ChannelKind::analog;
    channel.unit = unit.empty() || microvolts_in(unit) ? "V" : unit;
  }
  return channel;
}

/// The first experiment has settings.xml, the third settings_3.xml.
fs::path settings_of(const fs::path& recording) {
  const fs::path experiment = recording.parent_path(), node = experiment.parent_path();
  const fs::path own = file_in(
      node, fmt::format("settings_{}.xml", trailing_number(experiment.filename().string()).value_or(1)));
  return exists_at(own) ? own : file_in(node, "settings.xml");
}

/// The GUI can list channels that it did not record, and nothing says which those are. The data then holds a
/// whole number of channels for each sample number, which a crash hardly ever leaves.
void check_listed_channels(const InputFile& data, const StoredClock<std::int64_t>& numbers,
                           std::uint64_t listed, const OpenOptions& options) {
  const auto channel_bytes = 2 * static_cast<std::uint64_t>(numbers.count);
  if (channel_bytes == 0 || data.size() % channel_bytes != 0 || std::cmp_equal(options.channels, listed))
    return;
  const std::uint64_t written = data.size() / channel_bytes;
  if (written == 0 || written == listed || written > 4 * listed) return;
  fail(ErrorCode::format,
       "{0} holds {1} channels for its {2} sample numbers, but structure.oebin lists {3}; list only the "
       "recorded channels there, or set channels={3} if one of the files was cut short",
       data.label(), written, numbers.count, listed);
}

std::unique_ptr<Recording> open_numbered(const fs::path& data, const StoredClock<std::int64_t>& numbers,
                                         Signal signal, const OpenOptions& options, const Logger& logger) {
  InputFile file("", data);
  if (!logger.expects_growth) check_listed_channels(file, numbers, signal.channels(), options);
  const auto frames = static_cast<std::int64_t>(file.size() / (2 * signal.channels()));
  Interleaving layout{std::move(signal)};
  if (numbers.count != 0 && numbers.count != frames)
    layout.disagreement = fmt::format("{} numbers {} frames", numbers.label, numbers.count);
  const std::vector<StoredSegment> segments = segments_by_numbers(numbers, frames, options);
  if (segments.size() > 1 && !logger.expects_growth) {
    logger.warn_of_loss(
        fmt::format("{}: the sample numbers skip {} frames, first at frame {}; those are gaps", file.label(),
                    segments.back().frames.end - frames, segments[0].frames.end));
  }
  return place_segments(open_interleaved(std::move(file), std::move(layout), logger), segments);
}

std::unique_ptr<Recording> open_continuous(const fs::path& recording, const Json& stream,
                                           const OpenOptions& options, const Logger& logger) {
  const Json channels = stream["channels"];
  const std::size_t count = checked_channels(stream.label(), stream["num_channels"].whole());
  if (channels.size() != count) channels.refuse(fmt::format("the {} of num_channels", count));
  const fs::path data = open_ephys::continuous_file(recording, stream);
  const StoredClock<std::int64_t> numbers = open_ephys::sample_numbers_in(data.parent_path());
  const double nominal_hz = stream["sample_rate"].positive();
  const SynchronisedClock clock =
      synchronised_clock(numbers, open_ephys::times_in(data.parent_path()), nominal_hz);
  // The rate of a file that is followed cannot change as the file grows.
  Signal signal{Rate::from_hz(options.rate_hz == 0 && !logger.expects_growth ? clock.rate_hz : nominal_hz),
                {}};
  for (std::size_t index = 0; index < count; ++index) {
    signal.table.push_back(open_ephys_channel(channels.at(index), stream));
  }

  const std::string maker = stream["source_processor_name"].text("") + stream["folder_name"].text();
  const bool has_electrodes = std::ranges::count(signal.table, ChannelKind::electrode, &Channel::kind) > 0;
  if (has_electrodes && (mentions(maker, "Neuropix") || mentions(maker, "OneBox") ||
                         (mentions(maker, "ONIX") && mentions(stream["stream_name"].text(""), "Probe")))) {
    const fs::path settings = settings_of(recording);
    if (const auto experiment = trailing_number(recording.parent_path().filename().string());
        experiment > 1 && exists_at(settings) && !trailing_number(settings.stem().string()))
      logger.warn(fmt::format(
          "settings_{}.xml does not exist, so the sites are those of the first experiment", *experiment));
    const open_ephys::StreamSource source{
        stream["source_processor_id"].text(""), stream["stream_name"].text(""),
        static_cast<std::size_t>(
            stream["source_processor_sub_idx"] ? stream["source_processor_sub_idx"].whole() : 0)};
    if (!exists_at(settings) || !open_ephys::place_sites({"", settings}, source, signal, logger)) {
      logger.warn(fmt::format("{} {}, so the sites have no positions and no ADC delays", settings.string(),
                              exists_at(settings) ? "does not describe this probe" : "does not exist"));
    }
  }
  if (!options.needs_data && !exists_at(data)) {
    return describe_absent(data, std::move(signal), SampleFormat::s16, 0, logger);
  }
  return with_metadata(open_numbered(data, numbers, std::move(signal), options, logger), {clock.start_s});
}

}  // namespace

std::vector<FoundStream> find_open_ephys(const fs::path& location) {
  const bool is_data = lower_case(location.filename().string()) == "continuous.dat";
  if (!is_data && extension_of(location) != ".oebin") return {};
  // Links are not followed: in a git-annex repository every file is one.
  const fs::path folder = fs::absolute(location).lexically_normal().parent_path();
  const fs::path recording = is_data ? folder.parent_path().parent_path() : folder;
  const fs::path header = is_data ? file_in(recording, "structure.oebin") : location;
  if (!exists_at(header)) return {};

  const Json list = Json(InputFile("", header))["continuous"];
  std::vector<FoundStream> streams;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const fs::path data = open_ephys::continuous_file(recording, list.at(index));
    if (is_data && data.parent_path().filename() != folder.filename()) continue;
    streams.push_back({data.parent_path().filename(),
                       recording,
                       {data, header},
                       std::bind_front(open_continuous, recording, list.at(index))});
  }
  if (streams.empty() && !is_data) fail(ErrorCode::format, "{} lists no continuous stream", header.string());
  return streams;
}

fs::path folder_described_by(const fs::path& location) {
  const std::string stem = lower_case(location.stem().string());
  if (extension_of(location) != ".xml" || !stem.starts_with("settings")) return {};
  const fs::path experiment = fs::absolute(location).lexically_normal().parent_path() /
                              fmt::format("experiment{}", trailing_number(stem).value_or(1));
  if (!exists_at(experiment)) {
    fail(ErrorCode::not_found,
         "{} describes no samples without the folder {} beside it; name a structure.oebin",
         file_label("location", location), experiment.filename().string());
  }
  return experiment;
}

}  // namespace dsp
