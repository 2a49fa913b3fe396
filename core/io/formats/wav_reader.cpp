// Reads WAV, and RF64 or BW64 beyond 4 GiB. No library serves: libsndfile is limited to 1024 channels, and
// GStreamer's wavparse to 64.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/interleaved_file.h"

namespace dsp {
namespace {

/// The encoding of a file whose "fmt " chunk has a longer form.
constexpr std::uint64_t extensible = 0xFFFE;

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

/// The format of the samples, and their width if they are integers that no format holds. `chunk` is the "fmt
/// " chunk, with its tag and size.
std::pair<SampleFormat, std::size_t> wav_sample_format(const WavBytes& chunk, const std::string& label) {
  constexpr std::uint64_t integers = 1, floats = 3;
  const std::uint64_t code = chunk.number(chunk.number(8, 2) == extensible ? 32 : 8, 2),
                      bits = chunk.number(22, 2), bytes = (bits + 7) / 8;
  // The field for a frame's size has 16 bits, which a wide frame overflows.
  if (chunk.number(20, 2) == chunk.number(10, 2) * bytes % 65536) {
    if (code == integers && bytes > 4 && bytes <= 8) return {SampleFormat::f64, bytes};
    for (const SampleFormat format : sample_formats) {
      const SampleTraits& sample = traits(format);
      // Only 8-bit samples are unsigned. Those of 12 or 20 bits fill their bytes from the top.
      if (code == (sample.is_float ? floats : integers) && sample.bytes == bytes &&
          sample.is_signed == (bits > 8))
        return {format, 0};
    }
  }
  fail(ErrorCode::format,
       "{} has encoding {} with {} channels of {} bits in {} bytes; only plain integers and floats can be "
       "read, so decode it with filesrc ! decodebin",
       label, code, chunk.number(10, 2), bits, chunk.number(20, 2));
}

/// Samples of 12 or 20 bits fill their bytes from the top, so their highest count is below the format's.
void set_wav_rails(const WavBytes& chunk, Interleaving& layout) {
  const SampleTraits& sample = traits(layout.format);
  const std::uint64_t bits = chunk.number(chunk.number(8, 2) == extensible ? 26 : 22, 2);
  if (sample.is_float || !sample.is_signed || bits < 8 || bits >= 8 * sample.bytes) return;
  const double step = std::ldexp(1, static_cast<int>(8 * sample.bytes - bits));
  for (Channel& channel : layout.signal.table)
    channel.adc_limit = static_cast<std::int32_t>(sample.full_scale() - step + 1);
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

/// Whether the samples may end at `position`: the file ends there, or a chunk or an ID3 tag follows.
bool can_end_at(const InputFile& file, std::uint64_t position) {
  if (position + 1 >= file.size()) return true;
  if (file.size() - position > UINT32_MAX) return false;
  const bool is_cut_short = WavBytes(file, 0).number(4, 4) + 8 > file.size();
  const auto is_in_tag = [](char letter) {
    return letter == ' ' || letter == '_' || (letter >= '0' && letter <= '9') ||
           (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z');
  };
  // Not every writer pads an odd size.
  for (const std::uint64_t start : {position, position + position % 2}) {
    const WavBytes next(file, start);
    const std::string_view tag = next.tag(0);
    if (tag.starts_with("ID3") || (tag.starts_with("TAG") && file.size() - start == 128)) return true;
    if (std::ranges::all_of(tag, is_in_tag) && (is_cut_short || start + 8 + next.number(4, 4) <= file.size()))
      return true;
  }
  return false;
}

/// The bytes before the tags with which the `present` bytes from `start` on may end.
std::uint64_t without_last_tags(const InputFile& file, std::uint64_t start, std::uint64_t present) {
  std::string end(std::min<std::uint64_t>(present, 1 << 16), '\0');
  const std::uint64_t before = present - end.size();
  file.read(start + before, std::as_writable_bytes(std::span(end)));
  const std::size_t at = end.rfind("LIST");
  if (at == std::string::npos) return present;
  return at + 8 + WavBytes(file, start + before + at).number(4, 4) == end.size() ? before + at : present;
}

/// Sets the size of the samples, which the header may not give. A recorder that crashed leaves 0 or an
/// earlier size, and one without RF64 lets the size wrap around at 4 GiB. Into a pipe, GStreamer's wavenc
/// writes a guess.
void measure_wav_data(const InputFile& file, std::uint64_t claimed, Interleaving& layout) {
  const std::uint64_t start = layout.header_bytes, present = file.size() - start;
  const bool is_true = claimed == present || (claimed < present && can_end_at(file, start + claimed));
  layout.data_bytes = is_true ? claimed : without_last_tags(file, start, present);
  if (!is_true)
    layout.disagreement = fmt::format("its header does not give the {} bytes that follow", present);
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
    const std::uint64_t claimed = size == see_ds64 ? long_size.value_or(UINT64_MAX) : size;
    const auto [format, wide_bytes] = wav_sample_format(*description, file.label());
    Interleaving layout{wav_signal(location, *description, format, claimed, options, logger), format,
                        position};
    layout.wide_integer_bytes = wide_bytes;
    if (wide_bytes > 0 && !options.gain && !options.zero) {
      for (Channel& channel : layout.signal.table)
        channel.gain = std::ldexp(2, -8 * static_cast<int>(wide_bytes));
    }
    set_wav_rails(*description, layout);
    measure_wav_data(file, claimed, layout);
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
