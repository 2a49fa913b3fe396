#include "gst/batch/streams.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "core/base/os/wildcard.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/signal/channel_choice.h"
#include "gst/batch/record.h"

namespace dsp::batch {
namespace {

namespace fs = std::filesystem;

constexpr double min_spike_rate_hz = 10000;

/// Its name without the path that `find_streams` puts before it to tell it from others.
std::string own_name(const FoundStream& stream) {
  const std::string place = stream.place, name = stream.name + "/";
  for (std::size_t end = name.size() - 1; end != std::string::npos && end > 0;
       end = name.rfind('/', end - 1)) {
    if (("/" + place).ends_with("/" + name.substr(0, end)))
      return stream.name.substr(std::min(end + 1, stream.name.size()));
  }
  return stream.name;
}

/// "run_g0_t0.imec0.ap" for one file of SpikeGLX, and "run_g0.imec0.ap" for several triggers.
std::string title_of(const FoundStream& stream) {
  const std::string first = stream.files[0].stem(), own = own_name(stream);
  std::string title = fs::is_regular_file(stream.place) ? stream.place.stem() : stream.place.filename();
  std::string shared = first;
  for (const fs::path& file : stream.files) {
    const std::string stem = file.stem();
    shared.erase(std::ranges::mismatch(shared, stem).in1, shared.end());
  }
  if (shared != first) shared.resize(std::min(shared.rfind('_'), shared.size()));
  if (shared.starts_with(title)) title = shared;
  return own.empty() || ("." + title).ends_with("." + own) ? title : title + "." + own;
}

std::string stem_of(const FoundStream& stream) {
  const std::string title = title_of(stream), ending = "." + own_name(stream);
  return title.substr(0, title.size() - (title.ends_with(ending) ? ending.size() : 0));
}

/// The smallest file or folder in which the reader finds the same stream.
void narrow(Target& target, const FoundStream& stream, const OpenOptions& options) {
  const fs::path input = target.location;
  if (!fs::is_directory(input)) return;
  for (fs::path place = stream.files[0]; place != input && place.has_relative_path();
       place = place.parent_path()) {
    try {
      const std::vector<FoundStream> streams = find_streams(place);
      for (const FoundStream& found : streams) {
        if (own_name(found) != own_name(stream) || chosen_part(found, options).files != stream.files)
          continue;
        target.location = place;
        target.stream_name = streams.size() > 1 ? found.name : "";
        return;
      }
    } catch (const Error&) {
      continue;
    }
  }
}

/// For each shank, a list of its electrodes among `select`, and of the other channels among it.
std::map<std::int32_t, std::string> shanks_of(const ChannelTable& table, const std::string& select) {
  std::map<std::int32_t, std::vector<std::size_t>> members;
  std::string others;
  for (const std::size_t channel : choose_channels("select", select, table)) {
    if (!table[channel].is_electrode()) {
      others += fmt::format(",index:{}", channel);
    } else {
      members[table[channel].group.value_or(-1)].push_back(channel);
    }
  }
  std::map<std::int32_t, std::string> lists;
  for (const auto& [shank, channels] : members) {
    const bool is_whole = channels == channels_where(table, [group = shank](const Channel& channel) {
                            return channel.group == group;
                          });
    lists[shank] = (is_whole ? fmt::format("group:{}", shank)
                             : fmt::format("index:{}", fmt::join(channels, ",index:"))) +
                   others;
  }
  return lists;
}

class InputSearch {
 public:
  InputSearch(const Command& command, const Recipe& recipe)
      : command_(command), band_(recipe.band()), reading_(reading_of(recipe.line())) {}

  void search(const fs::path& given) {
    // A link to a file keeps its name, by which the reader finds the header.
    const fs::path absolute = fs::absolute(given);
    const fs::path input = fs::is_directory(absolute)
                               ? fs::canonical(absolute)
                               : fs::weakly_canonical(absolute.parent_path()) / absolute.filename();
    const std::vector<FoundStream> all = find_streams(input);
    if (fs::is_directory(input))
      std::ranges::copy(leftovers_in(input, all), std::back_inserter(findings.leftovers));
    const std::vector<FoundStream> streams = chosen_by_name(all, input);
    std::vector<Candidate> candidates;
    for (const FoundStream& stream : streams) {
      Candidate& candidate = candidates.emplace_back(Candidate{&stream});
      try {
        const auto recording = open_stream(stream, reading_, {});
        candidate.signal = recording->signal();
        candidate.format = recording->format();
      } catch (const Error& error) {
        findings.failures.emplace_back(title_of(stream), error.what());
      }
    }
    const std::size_t before = findings.passed_over.size();
    for (const Candidate& candidate : candidates) {
      if (!candidate.signal) continue;
      if (streams.size() == 1 || !reading_.stream_name.empty() || suits(candidate, candidates)) {
        add(candidate, input);
      } else {
        findings.passed_over.push_back(own_name(*candidate.stream).empty() ? title_of(*candidate.stream)
                                                                           : own_name(*candidate.stream));
      }
    }
    if (findings.passed_over.size() - before == streams.size()) {
      fail(ErrorCode::settings, "no stream of {} has electrodes{}; choose one with stream-name",
           given.string(), band_ == Band::spikes ? " at a rate that shows spikes" : "");
    }
  }

  Findings findings;

 private:
  struct Candidate {
    const FoundStream* stream;
    /// Nothing if it is damaged.
    std::optional<Signal> signal;
    SampleFormat format = SampleFormat::s16;
  };

  [[nodiscard]] std::vector<FoundStream> chosen_by_name(std::vector<FoundStream> streams,
                                                        const fs::path& input) const {
    // The results of a batch are inputs only to another, and only if no recording lies beside them.
    const auto is_result = [](const FoundStream& stream) {
      return !job_folder_around(stream.files[0]).empty();
    };
    const bool has_others = !std::ranges::all_of(streams, is_result);
    std::erase_if(streams, [&](const FoundStream& stream) {
      std::error_code ignored;
      return is_result(stream) &&
             (has_others ||
              fs::equivalent(job_folder_around(stream.files[0]).parent_path(), command_.folder, ignored));
    });
    if (streams.empty())
      fail(ErrorCode::settings, "{} holds only results of --out; choose another DIR", input.string());
    const std::string& wanted = reading_.stream_name;
    std::vector<FoundStream> chosen;
    std::ranges::copy_if(streams, std::back_inserter(chosen), [&](const FoundStream& stream) {
      return wanted.empty() || stream.name == wanted || os::matches_wildcard(wanted, own_name(stream)) ||
             os::matches_wildcard("*[./]" + wanted, stream.name);
    });
    if (chosen.empty()) chosen.push_back(choose_stream(streams, input, wanted));
    return chosen;
  }

  [[nodiscard]] bool suits(const Candidate& one, const std::vector<Candidate>& all) const {
    if (!one.signal || std::ranges::none_of(one.signal->table, &Channel::is_electrode)) return false;
    const auto is_in_band = [&](const Candidate& candidate) {
      return !candidate.signal || (candidate.signal->rate.hz() >= min_spike_rate_hz) == (band_ != Band::slow);
    };
    // "imec0" for imec0.ap and imec0.lf, and "ProbeA" for ProbeA-AP and ProbeA-LFP.
    const auto probe_of = [](const FoundStream& stream) {
      const std::string name = own_name(stream);
      return name.substr(0, name.find_last_of(".-"));
    };
    const auto is_better = [&](const Candidate& other) {
      return other.stream->place == one.stream->place &&
             (other.stream->is_main > one.stream->is_main ||
              (!is_in_band(one) && is_in_band(other) && probe_of(*other.stream) == probe_of(*one.stream)));
    };
    return (band_ != Band::spikes || is_in_band(one)) && std::ranges::none_of(all, is_better);
  }

  void add(const Candidate& candidate, const fs::path& input) {
    FoundStream stream = chosen_part(*candidate.stream, reading_);
    stream.name = candidate.stream->name;
    Target whole{.location = input,
                 .stream_name = stream.name,
                 .identity = utf8(code_points(
                     fmt::format("{} {}", fs::weakly_canonical(stream.files[0]).string(), own_name(stream)))),
                 .folder = stream.place.parent_path(),
                 .name = title_of(stream),
                 .stem = stem_of(stream),
                 .files = stream.files,
                 .format = candidate.format};
    narrow(whole, stream, reading_);
    const auto shanks = command_.splits_shanks ? shanks_of(candidate.signal->table, reading_.select)
                                               : std::map<std::int32_t, std::string>();
    if (shanks.size() < 2) return add_once(whole);
    for (const auto& [number, channels] : shanks) {
      Target shank = whole;
      shank.select = channels;
      shank.identity += fmt::format(" shank {}", number);
      shank.name += fmt::format(".shank{}", number);
      add_once(shank);
    }
  }

  /// A shell's pattern may name both the data and its header, or a folder and a file in it.
  void add_once(const Target& target) {
    const auto same = std::ranges::find(findings.targets, target.identity, &Target::identity);
    if (same == findings.targets.end()) return findings.targets.push_back(target);
    if (target.files.size() > same->files.size()) *same = target;
  }

  const Command& command_;
  Band band_;
  FileSettings reading_;
};

}  // namespace

std::string stem_at(const fs::path& location, const OpenOptions& options) {
  const std::vector<FoundStream> streams = find_streams(location);
  return stem_of(chosen_part(choose_stream(streams, location, options.stream_name), options));
}

Findings find_targets(const Command& command, const Recipe& recipe) {
  InputSearch search(command, recipe);
  for (const fs::path& input : command.inputs) {
    try {
      search.search(input);
    } catch (const std::runtime_error& error) {
      search.findings.failures.emplace_back(input, error.what());
    }
  }
  // Each is told of once, and not at all if it is an INPUT itself.
  std::set<fs::path> told;
  std::error_code ignored;
  for (const fs::path& input : command.inputs)
    told.insert(fs::weakly_canonical(fs::absolute(input), ignored));
  std::vector<Leftover>& leftovers = search.findings.leftovers;
  for (const Leftover& file : std::exchange(leftovers, {})) {
    if (!told.insert(fs::weakly_canonical(file.path, ignored)).second) continue;
    if (file.is_damaged) {
      search.findings.failures.emplace_back(file.path, file.why);
    } else {
      leftovers.push_back(file);
    }
  }
  return search.findings;
}

}  // namespace dsp::batch
