#include "core/run/align/aligner.h"

#include <fmt/ranges.h>

#include "core/base/text.h"
#include "core/io/formats/sidecar.h"
#include "core/io/formats/spikeglx/reader.h"
#include "core/io/history/history.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(fs::weakly_canonical(folder));
  return !way.empty() && *way.begin() != "..";
}

/// Null for a stream that cannot be opened, which is then no candidate for anything.
std::unique_ptr<Recording> opened_quietly(const FoundStream& stream, const OpenOptions& options) try {
  return open_stream(stream, options, {});
} catch (const Error&) {
  return nullptr;
}

const FoundStream& usual_target(const std::vector<FoundStream>& streams, const StreamSettings& settings) {
  const bool is_one_recording =
      std::ranges::count(streams, streams[0].place, &FoundStream::place) == std::ssize(streams);
  if (!settings.stream_name.empty() || streams.size() == 1 || !is_one_recording)
    return choose_stream(streams, settings.location, settings.stream_name);
  constexpr double spike_rate_hz = 10000;
  return *std::ranges::max_element(streams, {}, [&](const FoundStream& stream) -> std::pair<bool, double> {
    const auto recording = opened_quietly(stream, settings);
    if (!recording) return {};
    const Signal& signal = recording->signal();
    const bool has_electrodes = std::ranges::any_of(signal.table, &Channel::is_electrode);
    return {has_electrodes, std::min(signal.rate.hz(), has_electrodes ? spike_rate_hz : INFINITY)};
  });
}

/// The inputs of the first step in the making of an output. Each step lists first what it takes its frames
/// from.
std::vector<fs::path> raw_files_of(const fs::path& output) {
  const HistorySteps steps = read_history(whole_output(output)).steps;
  auto step = steps.begin();
  while (step != steps.end() && !step->inputs.empty() && !step->inputs[0].made_by.empty()) {
    const auto earlier = std::ranges::find(step + 1, steps.end(), step->inputs[0].made_by, &Step::id);
    if (earlier == steps.end()) break;
    step = earlier;
  }
  std::vector<fs::path> files;
  for (std::size_t index = 0; step != steps.end() && index < step->inputs.size(); ++index)
    files.emplace_back(step->inputs[index].path);
  return files;
}

/// "imec0" for a file of either band. Empty unless SpikeGLX has named it.
std::string device_of(const fs::path& file) {
  const std::string name = spikeglx::stream_name(file), device = name.substr(0, name.find('.'));
  return device.starts_with("imec") || device.starts_with("obx") || device == "nidq" ? device : "";
}

/// Why something with this sidecar cannot be of the stream. Empty if it can.
std::string why_not_of(const Metadata& sidecar, const Metadata& stream) {
  const auto serial = [](const Metadata& metadata) {
    const auto found = metadata.spikeglx.find("imDatPrb_sn");
    return found == metadata.spikeglx.end() ? "" : found->second;
  };
  if (!serial(sidecar).empty() && !stream.spikeglx.empty() && serial(sidecar) != serial(stream))
    return fmt::format("it is of the probe with the serial number {}", serial(sidecar));
  return why_other_runs(sidecar, stream);
}

[[noreturn]] void ask_for_source(const fs::path& input, std::string_view why,
                                 const std::vector<FoundStream>& streams) {
  std::vector<std::string> names;
  for (const FoundStream& stream : streams) names.push_back(stream.name);
  fail(ErrorCode::settings, "{} {}; put from=STREAM before it, with a path{}", input.string(), why,
       names.size() > 1 ? fmt::format(" or one of: {}", fmt::join(names, ", ")) : "");
}

}  // namespace

Aligner::Aligner(const StreamSettings& target, Logger logger)
    : logger_(std::move(logger)), neighbours_(find_streams(target.location)) {
  opened(usual_target(neighbours_, target), target);
}

SyncedStream& Aligner::opened(const FoundStream& stream, const StreamSettings& settings) {
  const FoundStream part = chosen_part(stream, settings);
  for (SyncedStream& known : streams_) {
    // What is said of the target's sync line holds for its own events too.
    const bool has_same_line =
        &known == &target() || static_cast<const SyncChoice&>(known.settings) == settings;
    if (known.found.files == part.files && known.found.name == part.name &&
        known.settings.rate_hz == settings.rate_hz && has_same_line)
      return known;
  }
  return streams_.emplace_back(stream, settings, logger_);
}

SyncedStream& Aligner::neighbour(const FoundStream& stream, StreamSettings settings) {
  const StreamSettings& usual = target().settings;
  if (stream.name == target().found.name) {
    settings = usual;
  } else if (settings.gates.empty() && settings.triggers.empty()) {
    std::tie(settings.gates, settings.triggers) = std::tie(usual.gates, usual.triggers);
  }
  settings.location = usual.location;
  return opened(stream, settings);
}

SyncedStream& Aligner::stream_named(const StreamSettings& settings) {
  const std::string word = settings.location.string();
  const bool is_name = std::ranges::count(neighbours_, word, &FoundStream::name) > 0;
  if (is_name || (!exists_at(word) && neighbours_.size() > 1 && !word.ends_with(".bin")))
    return neighbour(choose_stream(neighbours_, target().settings.location, word), settings);
  if (!exists_at(word))
    fail(ErrorCode::not_found, "from={} does not exist, and is no stream of {}", word,
         target().settings.location.string());
  return opened(choose_stream(find_streams(word), word, settings.stream_name), settings);
}

SyncedStream* Aligner::stream_with(const fs::path& file, const StreamSettings& settings) {
  // SpikeGLX's names tell the run and the stream, so they hold after a file has been moved.
  const auto is_it = [&](const fs::path& own) {
    return exists_at(file) && exists_at(own) && device_of(file).empty()
               ? is_same_file(file, own)
               : !device_of(file).empty() && file.stem() == own.stem();
  };
  const auto has_it = [&](const FoundStream& stream) { return std::ranges::any_of(stream.files, is_it); };
  if (std::ranges::count_if(neighbours_, has_it) != 1) return nullptr;
  return &neighbour(*std::ranges::find_if(neighbours_, has_it), settings);
}

SyncedStream& Aligner::origin_of(const fs::path& output, Rate rate, const Metadata& metadata,
                                 const StreamSettings& settings) {
  const std::vector<fs::path> raw = raw_files_of(output);
  if (SyncedStream* stream = raw.empty() ? nullptr : stream_with(raw[0], settings)) return *stream;

  // Otherwise the stream is known by its rate and its start, among those that the raw files may belong to.
  const auto only_fitting = [&](const std::vector<FoundStream>& streams, const auto& is_candidate) {
    std::vector<const FoundStream*> fitting;
    for (const FoundStream& stream : streams) {
      const auto recording = is_candidate(stream) ? opened_quietly(stream, settings) : nullptr;
      if (recording && recording->signal().rate == rate &&
          recording->metadata()->start_s == metadata.start_s &&
          why_not_of(metadata, *recording->metadata()).empty())
        fitting.push_back(&stream);
    }
    return fitting.size() == 1 ? fitting[0] : nullptr;
  };
  const auto may_be_raw = [&](const FoundStream& stream) {
    if (raw.empty() || !exists_at(raw[0])) return metadata.start_s.value_or(0) != 0;
    return lies_under(raw[0], stream.place) ||
           std::ranges::any_of(stream.files, std::bind_front(is_same_file, raw[0]));
  };
  if (const FoundStream* stream = only_fitting(neighbours_, may_be_raw)) return neighbour(*stream, settings);
  if (raw.empty()) ask_for_source(output, "does not say which stream it is of", neighbours_);
  if (!exists_at(raw[0]))
    ask_for_source(output, fmt::format("is of {}, which is no longer there", raw[0].string()), neighbours_);

  // The files of several triggers lie in one folder, and those of several gates in folders side by side.
  StreamSettings elsewhere = settings;
  elsewhere.location = raw[0];
  for (const fs::path& file : raw) {
    if (device_of(file).empty() || spikeglx::stream_name(file) != spikeglx::stream_name(raw[0]) ||
        file.stem() == raw[0].stem())
      continue;
    while (!lies_under(file, elsewhere.location) && elsewhere.location.has_relative_path())
      elsewhere.location = elsewhere.location.parent_path();
  }
  const std::vector<FoundStream> streams = find_streams(elsewhere.location);
  const auto has_raw = [&](const FoundStream& stream) {
    return std::ranges::any_of(stream.files, std::bind_front(is_same_file, raw[0]));
  };
  const FoundStream* stream = std::ranges::count_if(streams, has_raw) == 1
                                  ? &*std::ranges::find_if(streams, has_raw)
                                  : only_fitting(streams, has_raw);
  if (!stream || !opened_quietly(*stream, elsewhere))
    ask_for_source(output, fmt::format("is of {}, which is not one stream of a recording", raw[0].string()),
                   neighbours_);
  return opened(*stream, elsewhere);
}

InputClock Aligner::clock_of(SyncedStream& stream, const SourceSettings& source, const std::string& label) {
  const fs::path& data = stream.found.files.at(0);
  const bool has_line = !stream.settings.sync_channel.empty() ||
                        !std::ranges::all_of(stream.recording->signal().table, &Channel::is_electrode);
  if (!has_line && &stream != &target() && has_sidecar(data)) {
    SyncedStream& origin = origin_of(data, stream.rate(), stream.metadata(), {});
    if (&origin != &stream) {
      InputClock clock = clock_of(origin, source, label);
      clock.shift_s += stream.metadata().start_s.value_or(0) - origin.metadata().start_s.value_or(0);
      return clock;
    }
  }
  for (const Alignment& known : alignments_) {
    if (&known.from == &stream && known.settings == source.fit) return {known, label};
  }
  return {alignments_.emplace_back(stream, target(), source.fit, logger_), label};
}

InputClock Aligner::clock_of(const fs::path& input, const SourceSettings& source) {
  if (source.stream.location.empty())
    ask_for_source(input, "does not say which stream it is of", neighbours_);
  return clock_of(stream_named(source.stream), source, input.string());
}

InputClock Aligner::clock_of(const fs::path& output, Rate rate, const Metadata& metadata,
                             const SourceSettings& source) {
  SyncedStream& stream = source.stream.location.empty() ? origin_of(output, rate, metadata, source.stream)
                                                        : stream_named(source.stream);
  std::string why = why_not_of(metadata, stream.metadata());
  const std::vector<fs::path> raw = raw_files_of(output);
  if (!raw.empty() && !has_sidecar(stream.found.files[0])) {
    const std::string made_of = device_of(raw[0]), named = device_of(stream.found.files[0]);
    if (!made_of.empty() && !named.empty() && made_of != named)
      why = fmt::format("its frames are those of {}", raw[0].string());
  }
  if (!why.empty())
    fail(ErrorCode::settings,
         "by its sidecar, {} is not of {}: {}; name its own stream with from=", output.string(), stream.label,
         why);
  const std::optional<double> start_s = stream.metadata().start_s;
  const double shift_s = metadata.start_s && start_s ? *metadata.start_s - *start_s : 0;
  // The history has led to a file, and the sidecar must confirm that its times count from a frame of that
  // stream.
  const bool is_confirmed =
      metadata.start_s
          ? std::abs(std::remainder(shift_s * stream.rate().hz(), 1)) < 1e-3
          : raw.empty() || device_of(raw[0]).empty() || raw[0].stem() == stream.found.files[0].stem();
  if (source.stream.location.empty() && !is_confirmed)
    ask_for_source(output, "does not say from which frame its times count", neighbours_);
  InputClock clock = clock_of(stream, source, output.string());
  clock.shift_s += shift_s;
  return clock;
}

}  // namespace dsp
