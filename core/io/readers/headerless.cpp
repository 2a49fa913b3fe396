// Interleaved samples and nothing else: the user says what they are.

#include <cmath>

#include "core/error.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/readers/formats.h"

namespace dsp {

Signal signal_from_options(const OpenOptions& options, std::int64_t channels, SampleFormat format) {
  check_channel_count(channels);
  const double zero = options.zero.value_or(traits(format).natural_zero());
  if (!std::isnormal(options.gain) || !std::isfinite(zero * options.gain)) {
    fail(Fault::settings, "gain={} and zero={} must be finite, and the gain not 0", options.gain, zero);
  }
  Signal signal{Rate::from_hz(options.rate_hz), audio_table(channels, format)};
  for (Channel& channel : signal.table) {
    channel.gain = options.gain;
    channel.offset = 0 - zero * options.gain;
    channel.unit = "uV";
  }
  return signal;
}

std::vector<FoundStream> find_headerless(const std::filesystem::path& location) {
  const auto open = [location](const OpenOptions& options, const Notices& notices) {
    InputFile file("location", location);
    if (options.channels == 0 || options.rate_hz == 0) {
      fail(Fault::settings,
           "{} has no known header, and there is no {} beside it; restore that, or set channels and rate",
           file.label(), location.filename().replace_extension(".meta").string());
    }
    const auto header_bytes = static_cast<std::uint64_t>(options.header_bytes);
    if (header_bytes > file.size()) {
      fail(Fault::settings, "header-bytes={} is not within the {} bytes of {}", options.header_bytes,
           file.size(), file.label());
    }
    return open_interleaved(
        std::move(file),
        {signal_from_options(options, options.channels, options.format), options.format, header_bytes},
        notices);
  };
  return {{"", open}};
}

}  // namespace dsp
