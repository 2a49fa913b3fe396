#include "core/io/open_recording.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "core/io/input_file.h"
#include "core/io/probe_file.h"
#include "core/io/readers/formats.h"

namespace dsp {
namespace {

FoundStream choose_stream(const std::filesystem::path& location, const std::string& name) {
  const std::string label = file_label("location", location);
  std::vector<FoundStream> streams;
  for (const auto find : formats) {
    if (streams.empty()) streams = find(location);
  }
  if (name.empty() && streams.size() == 1) return streams[0];
  const auto named = std::ranges::find(streams, name, &FoundStream::name);
  if (named != streams.end()) return *named;
  if (streams[0].name.empty())
    fail(Fault::settings, "{} has no named streams; leave out stream-name={}", label, name);
  std::vector<std::string> names(streams.size());
  std::ranges::transform(streams, names.begin(), &FoundStream::name);
  fail(Fault::settings, "stream-name={} is not among the streams of {}: {}", name, label,
       fmt::join(names, ", "));
}

void warn_of_overruled(const OpenOptions& options, const Recording& recording, const Notices& notices) {
  std::vector<std::string> overruled;
  const auto compare = [&](std::string_view property, const auto& unset, const auto& given,
                           const auto& actual) {
    if (given != unset && given != actual) {
      overruled.push_back(fmt::format("{}={} (it has {})", property, given, actual));
    }
  };
  const OpenOptions unset;
  const Signal& signal = recording.signal();
  const Channel& first = signal.table[0];
  compare("channels", unset.channels, options.channels, std::ssize(signal.table));
  if (options.rate_hz > 0 && Rate::from_hz(options.rate_hz) != signal.rate) {
    compare("rate", unset.rate_hz, options.rate_hz, signal.rate.hz());
  }
  compare("format", traits(unset.format).name, traits(options.format).name, traits(recording.format()).name);
  compare("gain", unset.gain, options.gain, first.gain);
  if (options.zero && first.offset != -*options.zero * first.gain) {
    overruled.push_back(fmt::format("zero={}", *options.zero));
  }
  if (!overruled.empty()) {
    notices.warn(fmt::format("the recording's own header overrules {}", fmt::join(overruled, ", ")));
  }
}

}  // namespace

std::unique_ptr<Recording> open_recording(const std::filesystem::path& location, const OpenOptions& options,
                                          const Notices& notices) {
  auto recording = choose_stream(location, options.stream_name).open(options, notices);
  warn_of_overruled(options, *recording, notices);
  if (!options.probe_file.empty()) apply_probe_file(options.probe_file, recording->channels(), notices);
  return recording;
}

}  // namespace dsp
