#include "core/io/open_recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_claims.h"
#include "core/io/file/input_file.h"
#include "core/io/formats/written_recording.h"
#include "core/io/metadata.h"
#include "core/io/probes/probe_file.h"

namespace dsp {
namespace {

void warn_of_overruled(const OpenOptions& options, const Recording& recording, const Logger& logger) {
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
  if (options.gain && *options.gain != first.gain) {
    overruled.push_back(fmt::format("gain={} (it has {})", *options.gain, first.gain));
  }
  if (options.zero && first.offset != -*options.zero * first.gain) {
    overruled.push_back(fmt::format("zero={}", *options.zero));
  }
  if (!overruled.empty()) {
    logger.warn(fmt::format("the recording's own header overrules {}", fmt::join(overruled, ", ")));
  }
}

}  // namespace

FoundStream chosen_part(const FoundStream& stream, const OpenOptions& options) {
  if (options.gates.empty() && options.triggers.empty()) return stream;
  if (!stream.with_triggers) {
    fail(ErrorCode::settings, "{} has no gates and triggers to choose from; leave those out",
         stream.files.at(0).string());
  }
  return stream.with_triggers(options);
}

std::unique_ptr<Recording> open_stream(const FoundStream& whole, const OpenOptions& options,
                                       const Logger& logger) {
  const FoundStream stream = chosen_part(whole, options);
  const OpenedInputs opened;
  auto recording = as_written(stream.open(options, logger), stream.files.at(0), logger);
  recording->hold(opened.claim());
  add_files(*recording, stream.files);
  add_files(*recording, OpenedInputs::so_far());
  for (const auto& path : stream.files) recording->hold(claim_input(path));
  for (Channel& channel : recording->channels()) {
    channel.name = utf8(code_points(channel.name));
    channel.unit = utf8(code_points(channel.unit));
    // Samples are converted to float32, so these must be representable in it.
    if (!std::isnormal(static_cast<float>(channel.gain)) ||
        !std::isfinite(static_cast<float>(channel.offset + channel.delay_s))) {
      fail(ErrorCode::format,
           "{} gives channel {} a gain of {}, an offset of {} and a delay of {} s, which cannot be",
           stream.files.at(0).string(), channel.name, channel.gain, channel.offset, channel.delay_s);
    }
  }
  warn_of_overruled(options, *recording, logger);
  if (!options.probe_file.empty()) {
    apply_probe_file(options.probe_file, recording->channels(), logger);
    recording->hold(claim_input(options.probe_file));
  }
  return recording;
}

std::unique_ptr<Recording> open_recording(const std::filesystem::path& location, const OpenOptions& options,
                                          const Logger& logger) {
  return open_stream(choose_stream(find_streams(location), location, options.stream_name), options, logger);
}

}  // namespace dsp
