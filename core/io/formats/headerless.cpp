// Reads files of raw samples. The user's options or our sidecar give the rate, channels and format.

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/formats/foreign.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/spikeglx/reader.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/planar_file.h"

namespace dsp {

std::size_t checked_channels(const std::string& label, std::uint64_t channels) {
  if (channels < 1 || channels > limits::channels) {
    fail(ErrorCode::format, "{} has {} channels, outside the limit of 1 to {}", label, channels,
         limits::channels);
  }
  return channels;
}

Signal signal_from_options(const std::string& label, const OpenOptions& options, std::int64_t channels,
                           SampleFormat format, std::optional<double> rate_hz) {
  checked_channels(label, channels);
  if (!rate_hz && options.rate_hz == 0) {
    fail(ErrorCode::settings, "{} does not state its sampling rate; set rate", label);
  }
  const double gain = options.gain.value_or(1), zero = options.zero.value_or(traits(format).natural_zero());
  if (!std::isnormal(gain) || !std::isfinite(zero * gain)) {
    fail(ErrorCode::settings, "gain={} and zero={} must be finite, and the gain not 0", gain, zero);
  }
  Signal signal{Rate::from_hz(rate_hz.value_or(options.rate_hz)), audio_table(channels, format)};
  for (Channel& channel : signal.table) {
    channel.gain = gain;
    channel.offset = 0 - zero * gain;
    channel.unit = "uV";
  }
  return signal;
}

FoundStream headerless_stream(const std::filesystem::path& location) {
  const auto open = [location](const OpenOptions& options, const Logger& logger) {
    InputFile file("location", location);
    if (options.header_bytes == 0) refuse_foreign_format(location, file.label());
    if (options.channels == 0 || options.rate_hz == 0) {
      if (exists_at(sidecar_path(location))) {
        fail(ErrorCode::settings,
             "{} is no sidecar of a signal from gst-dsp, or is cut short; set channels and rate",
             sidecar_path(location).string());
      }
      fail(ErrorCode::settings,
           "{} has no known header, and there is no {} beside it; restore that, or set channels and rate",
           file.label(), location.filename().replace_extension(".meta").string());
    }
    const auto header_bytes = static_cast<std::uint64_t>(options.header_bytes);
    if (header_bytes > file.size()) {
      fail(ErrorCode::settings, "header-bytes={} is not within the {} bytes of {}", options.header_bytes,
           file.size(), file.label());
    }
    Signal signal = signal_from_options(file.label(), options, options.channels, options.format);
    if (options.layout == SampleLayout::planar) {
      return open_planar(std::move(file), std::move(signal), options.format, header_bytes);
    }
    return open_interleaved(std::move(file), {std::move(signal), options.format, header_bytes}, logger);
  };
  return {"", location, {location}, open};
}

std::vector<FoundStream> find_with_sidecar(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  const std::filesystem::path data = extension == ".json"   ? location.parent_path() / location.stem()
                                     : extension == ".meta" ? sibling(location, ".bin")
                                                            : location;
  if (!has_sidecar(data)) return {};
  for (const auto find : {find_npy, find_wav, find_zarr}) {
    if (auto streams = find(data); !streams.empty()) return streams;
  }
  const auto open = [data](const OpenOptions& options, const Logger& logger) {
    const Sidecar sidecar = read_sidecar(Json(InputFile("", sidecar_path(data))));
    if (!options.needs_data && !exists_at(data)) {
      return describe_absent(data, sidecar.signal, sidecar.format, sidecar.frames.value_or(0), logger);
    }
    InputFile file("location", data);
    Interleaving layout{sidecar.signal, sidecar.format};
    if (sidecar.frames && std::cmp_not_equal(*sidecar.frames, file.size() / sidecar.frame_bytes())) {
      layout.disagreement = fmt::format("its sidecar gives {} frames", *sidecar.frames);
    }
    return open_interleaved(std::move(file), std::move(layout), logger);
  };
  const std::filesystem::path meta = sibling(data, ".meta");
  return {{exists_at(meta) ? spikeglx::stream_name(meta) : "", data, {data, sidecar_path(data), meta}, open}};
}

}  // namespace dsp
