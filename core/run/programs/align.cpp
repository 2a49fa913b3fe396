// gst-dsp-align: converts event and spike times from the clock of one stream to that of another.
#include <fmt/ranges.h>

#include <set>

#include "core/io/file/json.h"
#include "core/run/align/mapped_file.h"
#include "core/run/programs/programs.h"
#include "core/run/provenance.h"

namespace dsp::programs {
namespace {

constexpr const char* align_usage =
    R"(usage: gst-dsp-align RECORDING [to=STREAM] [[from=STREAM] INPUT OUTPUT]... [PROPERTY=VALUE...]

Converts the times in each INPUT to the clock of one stream of RECORDING, through the sync pulses that both streams
recorded. An INPUT is an event file, a sorter's folder, a table or a list of times. Without one, it only prints how each
stream's clock compares with the target's.

  gst-dsp-align run_g0 to=imec0.ap sorted1/ units1.npy from=nidq licks.txt licks-mapped.txt

  to=STREAM         the target; by default the first probe
  from=STREAM       the stream of the inputs that follow: one of RECORDING, or a path. The outputs of gst-dsp tell their
                    own, and from=auto returns to that
  overwrite=true    replace outputs that exist
  --json            print JSON

These describe the target or, after from=, that source:
  sync-channel=NAME, sync-bit=N, sync-level=VALUE, sync-line=N
                    where the sync is, if the header does not say: a channel and its bit or threshold, or a TTL line
  gates, triggers, stream-name, and channels, rate, format, layout, gain, zero and header-bytes, as for dspfilesrc

These hold for the inputs up to the next from=:
  offset=SECONDS    the time of the source's first frame on the target's clock, to within half a period of the pulses
  together=true     if the headers do not give that, the streams began within half a period
  tolerance=SECONDS the largest rms residual; by default 0.1 ms more than a frame of each stream
  reach=SECONDS     how far from the nearest shared pulse an event may be
  columns=A,B       the columns of a table that hold times
  select=LIST       which of a recording's own events to take, as for dspeventsrc
)";

OptionTable<InputSettings> input_options() {
  return {text("columns", &InputSettings::columns, "The columns of a table that hold times"),
          text("select", &InputSettings::select, "Which of a recording's own events to take")};
}

/// The words from one from= up to the next.
struct InputGroup {
  ElementSettings stream{"from", options_of(stream_options())}, fit{"fit", options_of(fit_options())},
      reading{"inputs", options_of(input_options())};
  /// Each input, and then its output.
  std::vector<std::string> paths;

  [[nodiscard]] bool has_inputs() const { return !paths.empty(); }
  [[nodiscard]] SourceSettings source() const {
    return {settings_from(stream_options(), stream.values), settings_from(fit_options(), fit.values)};
  }
};

struct AlignRequest {
  explicit AlignRequest(Arguments words) {
    for (const std::string& word : words) {
      const std::size_t sign = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
      if (word == "--json") {
        is_json = true;
      } else if (word.starts_with('-')) {
        fail(ErrorCode::settings, "{} is no option and no file; see gst-dsp-align --help", word);
      } else if (sign > 0 && sign < word.size() && word[sign] == '=') {
        set(word.substr(0, sign), word.substr(sign + 1));
      } else if (!std::exchange(has_recording, true)) {
        target.set_if_known("location", word);
      } else {
        groups.back().paths.push_back(word);
      }
    }
    if (!has_recording) fail(ErrorCode::settings, "RECORDING is missing; see gst-dsp-align --help");
    for (const InputGroup& group : groups) {
      if (group.paths.size() % 2 != 0)
        fail(ErrorCode::settings, "the input {} has no OUTPUT after it", group.paths.back());
    }
    if (std::ranges::any_of(groups, &InputGroup::has_inputs) && groups.back().paths.empty())
      fail(ErrorCode::settings, "from= has no input after it; put it before the inputs that it describes");
  }

  void set(const std::string& name, const std::string& value) {
    if (name == "from") {
      groups.emplace_back().stream.set_if_known("location", value == "auto" ? "" : value);
    } else if (name == "to") {
      target.set_if_known("stream-name", value);
    } else if (name == "overwrite") {
      overwrite = std::get<double>(Option{"overwrite", "", Option::Type::flag}.parse(value)) != 0;
    } else if (InputGroup& group = groups.back();
               name == "location" ||
               !((groups.size() == 1 ? target : group.stream).set_if_known(name, value) ||
                 group.fit.set_if_known(name, value) || group.reading.set_if_known(name, value))) {
      fail(ErrorCode::settings,
           "{0} is no property; see gst-dsp-align --help, and for a file of that name write ./{0}={1}", name,
           value);
    }
  }

  ElementSettings target{"dspfilesrc", options_of(stream_options())};
  std::vector<InputGroup> groups{1};
  bool has_recording = false, is_json = false, overwrite = false;
};

void say(std::FILE* to, const std::string& line) { std::fprintf(to, "%s\n", printable(line).c_str()); }

/// By how much the source's clock runs faster than the target's, beyond what their rates say.
double ppm_of(const ClockMap& map) { return 1e6 * (1 / map.speed() - 1); }

std::size_t disputing_pulses(const Alignment& fit) {
  std::size_t pulses = 0;
  for (const DisputedTime& time : fit.disputed) pulses += time.pulses;
  return pulses;
}

std::string fit_as_text(const Alignment& fit) {
  const ClockMap& map = *fit.map;
  const std::size_t disputing = disputing_pulses(fit);
  return fmt::format(
      "{} to {}: {} pairs{}, {:+.3f} ppm, residual {:.1f} us rms and {:.1f} us at most, offset {:+.6f} s ({} "
      "against {})",
      fit.from.label, fit.to.label, map.knots().size(),
      disputing > 0 ? fmt::format(" and {} that disagree", disputing) : "", ppm_of(map),
      1e6 * map.rms_residual_s(), 1e6 * map.max_residual_s(), map(0), fit.from.pulses().line,
      fit.to.pulses().line);
}

JsonObject fit_as_json(const Alignment& fit) {
  if (!fit.map) return {{"from", fit.from.label}, {"to", fit.to.label}, {"offset", fit(0)}};
  const ClockMap& map = *fit.map;
  return {{"from", fit.from.label},
          {"to", fit.to.label},
          {"offset", map(0)},
          {"from_line", fit.from.pulses().line},
          {"to_line", fit.to.pulses().line},
          {"from_pulses", fit.from.pulses().pulses.size()},
          {"to_pulses", fit.to.pulses().pulses.size()},
          {"pairs", map.knots().size()},
          {"disagreeing", disputing_pulses(fit)},
          {"ppm", ppm_of(map)},
          {"rms_residual", map.rms_residual_s()},
          {"max_residual", map.max_residual_s()},
          {"jumps", map.jumps().size()}};
}

class AlignRun {
 public:
  explicit AlignRun(Arguments words) : request_(words) {
    for (const std::string& word : words) command_ += " " + quoted_for_launch(word);
  }

  /// Returns whether all streams could be aligned.
  bool run() {
    const bool has_inputs = std::ranges::any_of(request_.groups, &InputGroup::has_inputs);
    const bool is_good = has_inputs ? map_inputs() : compare_streams();
    JsonList fits;
    for (const Alignment& fit : aligner_.alignments()) {
      fits.emplace_back(fit_as_json(fit));
      if (fit.map && !request_.is_json) say(stdout, fit_as_text(fit));
    }
    JsonList outputs;
    for (const auto& [input, output, file] : files_) {
      write(file);
      outputs.emplace_back(JsonObject{{"input", input},
                                      {"output", output},
                                      {"from", file.alignment->from.label},
                                      {"events", file.events}});
      if (request_.is_json) continue;
      say(stdout,
          fmt::format(
              "{}: {} event{} of {} on the clock of {}{}", output, file.events, file.events == 1 ? "" : "s",
              input, aligner_.target().label,
              file.columns.empty() ? "" : fmt::format(" (converted: {})", fmt::join(file.columns, ", "))));
    }
    if (request_.is_json)
      fmt::print("{}",
                 JsonValue(JsonObject{{"to", aligner_.target().label}, {"fits", fits}, {"outputs", outputs}})
                     .document());
    return is_good;
  }

 private:
  struct Job {
    std::string input, output;
    MappedInput file;
  };

  bool map_inputs() {
    // Reading the pulses may take a while, so the plainest mistakes are found first.
    std::set<std::filesystem::path> outputs;
    std::vector<std::shared_ptr<const void>> claims;
    for_each_input([&](const InputGroup&, const std::string& input, const Destination& output) {
      claims.push_back(claim_input(input));
      if (!outputs.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(output.path))).second)
        fail(ErrorCode::settings, "{} is the output of two inputs; choose another name",
             output.path.string());
    });
    const auto check = [](const InputGroup&, const std::string&, const Destination& output) {
      event_file_type(output.path, EventFile::automatic) == EventFile::sorting
          ? check_event_destination(output)
          : output.check();
    };
    for_each_input(check);
    for_each_input([&](const InputGroup& group, const std::string& input, const Destination& output) {
      files_.push_back({input, output.path,
                        map_file(input, output, group.source(),
                                 settings_from(input_options(), group.reading.values), aligner_, logger_)});
    });
    // Now the files within the inputs' folders are claimed too.
    for_each_input(check);
    return true;
  }

  void for_each_input(
      const std::function<void(const InputGroup&, const std::string&, const Destination&)>& work) const {
    for (const InputGroup& group : request_.groups) {
      for (std::size_t index = 0; index < group.paths.size(); index += 2) {
        const std::filesystem::path output = group.paths[index + 1];
        work(group, group.paths[index],
             {"", output.has_filename() ? output : output.parent_path(), request_.overwrite});
      }
    }
  }

  bool compare_streams() {
    std::vector<SourceSettings> sources;
    for (const InputGroup& group : request_.groups) {
      if (!group.source().stream.location.empty()) sources.push_back(group.source());
    }
    if (sources.empty()) {
      for (const FoundStream& stream : aligner_.neighbours()) {
        if (stream.name != aligner_.target().found.name)
          sources.emplace_back(request_.groups.back().source()).stream.location = stream.name;
      }
    }
    if (sources.empty())
      fail(ErrorCode::settings,
           "{} has only one stream; name another with from=", aligner_.target().settings.location.string());
    aligner_.target().pulses();
    bool is_good = true;
    for (const SourceSettings& source : sources) {
      try {
        aligner_.clock_of(source.stream.location, source);
      } catch (const Error& error) {
        say(stderr, fmt::format("gst-dsp-align: {}", error.what()));
        is_good = false;
      }
    }
    return is_good;
  }

  void write(const MappedInput& file) {
    const Metadata& target = aligner_.target().metadata();
    WriterContext context{.logger = logger_,
                          .metadata = {.start_s = target.start_s,
                                       .clock = target.clock,
                                       .spikeglx = target.spikeglx,
                                       .warnings = warnings_}};
    context.provenance = JsonValue(JsonObject{{"gst-dsp", DSP_VERSION},
                                              {"pipeline", command_},
                                              {"elements", JsonList{}},
                                              {"alignment", fit_as_json(*file.alignment)}})
                             .line();
    // The target comes first, as the stream whose frames the output counts.
    std::vector<std::filesystem::path> inputs = target.files;
    for (const auto* more : {&file.files, &file.alignment->from.metadata().files})
      inputs.insert(inputs.end(), more->begin(), more->end());
    context.history = history_of_run(command_, inputs, logger_);
    file.write(context);
  }

  AlignRequest request_;
  std::string command_ = "gst-dsp-align";
  std::vector<std::string> warnings_;
  Logger logger_{.warn = [this](const std::string& words) {
    if (std::ranges::count(warnings_, words) == 0) say(stderr, "warning: " + warnings_.emplace_back(words));
  }};
  Aligner aligner_{settings_from(stream_options(), request_.target.values), logger_};
  std::vector<Job> files_;
};

}  // namespace

int align(Arguments arguments) {
  const bool wants_help = std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0;
  if (wants_help || arguments.empty()) {
    std::fputs(align_usage, wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  try {
    return AlignRun(arguments).run() ? 0 : 1;
  } catch (const std::exception& error) {
    say(stderr, fmt::format("gst-dsp-align: {}", error.what()));
    return 1;
  }
}

}  // namespace dsp::programs
