// Reads WAV, and RF64 or BW64 beyond 4 GiB. No library serves: libsndfile is limited to 1024 channels, and
// GStreamer's wavparse to 64.

#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"

namespace dsp {
namespace {

/// The bytes from a position on; zeros past the file's end.
class WavBytes {
 public:
  WavBytes(const InputFile& file, std::uint64_t position) {
    const std::uint64_t left = file.size() - std::min(position, file.size());
    file.read(position,
              std::as_writable_bytes(std::span(bytes_)).first(std::min<std::uint64_t>(left, bytes_.size())));
  }
  [[nodiscard]] std::string_view tag(std::size_t at) const { return {&bytes_.at(at), 4}; }
  [[nodiscard]] std::uint64_t number(std::size_t at, std::size_t size) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes_.at(at), size);
    return value;
  }

 private:
  std::array<char, 48> bytes_{};
};

/// `chunk` is the "fmt " chunk, with its tag and size.
SampleFormat wav_sample_format(const WavBytes& chunk, const std::string& label) {
  constexpr std::uint64_t integers = 1, floats = 3, extensible = 0xFFFE;
  const std::uint64_t code = chunk.number(chunk.number(8, 2) == extensible ? 32 : 8, 2),
                      bits = chunk.number(22, 2);
  for (const SampleFormat format : sample_formats) {
    const SampleTraits& sample = traits(format);
    // Only 8-bit samples are unsigned. Those of 12 or 20 bits fill their bytes from the top.
    if (code == (sample.is_float ? floats : integers) && sample.bytes == (bits + 7) / 8 &&
        sample.is_signed == (bits > 8)) {
      // The field for a frame's size has 16 bits, which a wide frame overflows.
      if (chunk.number(20, 2) == chunk.number(10, 2) * sample.bytes % 65536) return format;
    }
  }
  fail(ErrorCode::format,
       "{} has encoding {} with {} channels of {} bits in {} bytes; only plain integers and floats can be "
       "read, so decode it with filesrc ! decodebin",
       label, code, chunk.number(10, 2), bits, chunk.number(20, 2));
}

Signal wav_signal(const std::filesystem::path& location, const WavBytes& chunk, SampleFormat format,
                  std::uint64_t data_bytes, const OpenOptions& options, const Logger& logger) {
  const std::string label = file_label("location", location);
  const std::size_t channels = checked_channels(label, chunk.number(10, 2));
  const std::uint64_t rate_hz = chunk.number(12, 4);
  if (rate_hz == 0 || rate_hz > INT32_MAX) fail(ErrorCode::format, "{} has a rate of {} Hz", label, rate_hz);
  const std::uint64_t frames = data_bytes / (channels * traits(format).bytes);
  if (auto signal = signal_beside(location, channels, format, frames, logger)) return std::move(*signal);
  if (!options.gain && !options.zero) {
    return {Rate(static_cast<std::int32_t>(rate_hz), 1), audio_table(channels, format)};
  }
  return signal_from_options(label, options, static_cast<std::int64_t>(channels), format, rate_hz);
}

std::unique_ptr<Recording> open_wav(const std::filesystem::path& location, const OpenOptions& options,
                                    const Logger& logger) {
  InputFile file("location", location);
  const WavBytes start(file, 0);
  if ((start.tag(0) != "RIFF" && start.tag(0) != "RF64" && start.tag(0) != "BW64") ||
      start.tag(8) != "WAVE") {
    fail(ErrorCode::format, "{} is not a little-endian WAV or RF64 file", file.label());
  }
  constexpr std::uint64_t see_ds64 = 0xFFFFFFFF;
  constexpr int max_chunks = 10000;
  std::optional<WavBytes> description;
  std::optional<std::uint64_t> long_size;
  std::uint64_t position = 12;
  for (int count = 0; count < max_chunks && position + 8 <= file.size(); ++count) {
    const WavBytes chunk(file, position);
    const std::uint64_t size = chunk.number(4, 4);
    position += 8;
    if (chunk.tag(0) == "ds64") long_size = chunk.number(16, 8);
    if (chunk.tag(0) == "fmt ") description = chunk;
    if (chunk.tag(0) != "data" || !description) {
      position += size + size % 2;
      continue;
    }
    const SampleFormat format = wav_sample_format(*description, file.label());
    const std::uint64_t claimed = size == see_ds64 ? long_size.value_or(UINT64_MAX) : size;
    Interleaving layout{wav_signal(location, *description, format, claimed, options, logger), format,
                        position};
    const std::uint64_t present = file.size() - position;
    // A recorder that crashed leaves a size of 0. One without RF64 lets the size wrap around at 4 GiB.
    const bool is_unfinished = claimed == 0 && present > 0 && start.number(4, 4) + 8 != file.size();
    if (claimed > present || is_unfinished || (!long_size && present > see_ds64)) {
      layout.disagreement = fmt::format("its header does not give the {} bytes that follow", present);
    } else {
      layout.data_bytes = claimed;
    }
    return open_interleaved(std::move(file), std::move(layout), logger);
  }
  fail(ErrorCode::format,
       "{} has no \"fmt \" chunk with a \"data\" chunk after it; it is cut short or damaged", file.label());
}

}  // namespace

std::vector<FoundStream> find_wav(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension != ".wav" && extension != ".rf64") return {};
  return {{"", location, {location, sidecar_path(location)}, std::bind_front(open_wav, location)}};
}

}  // namespace dsp
