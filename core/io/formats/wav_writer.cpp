#include "core/io/formats/wav_writer.h"

#include "core/base/error.h"

namespace dsp {
namespace {

std::string little_endian(std::uint64_t number, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&number), bytes};
}

std::string riff_chunk(const std::string& tag, const std::string& body) {
  return tag + little_endian(body.size(), 4) + body;
}

class WavWriter final : public Writer {
 public:
  WavWriter(const Destination& destination, const Signal& signal, SampleFormat format,
            const std::string& header)
      : Writer(signal.channels() * traits(format).bytes),
        signal_(signal),
        format_(format),
        file_(destination) {
    file_.append(std::as_bytes(std::span(header)));
  }

  void close() override {
    // RIFF pads a chunk of odd size with one byte.
    if (frames_ * row_bytes() % 2 != 0) {
      file_.append(std::array{std::byte{}});
      update_header(true);
    }
    file_.close();
  }

 private:
  void write_rows(std::span<const std::byte> rows) override {
    file_.append(rows);
    frames_ += rows.size() / row_bytes();
    update_header(false);
  }

  void update_header(bool is_padded) {
    const std::string header = wav_header(signal_, format_, frames_, is_padded);
    file_.rewrite_start(std::as_bytes(std::span(header)));
  }

  Signal signal_;
  SampleFormat format_;
  std::uint64_t frames_ = 0;
  OutputFile file_;
};

}  // namespace

void check_wav_format(SampleFormat format) {
  if (traits(format).is_signed != (traits(format).bytes > 1)) {
    fail(ErrorCode::settings, "format={} has no encoding in WAV; choose S16LE or F32LE", traits(format).name);
  }
}

std::string wav_header(const Signal& signal, SampleFormat format, std::uint64_t frames, bool is_padded) {
  const SampleTraits& sample = traits(format);
  const std::uint64_t frame_bytes = signal.channels() * sample.bytes, rate = signal.rate.rounded();
  if (frame_bytes > UINT16_MAX) {
    fail(ErrorCode::settings, "{} channels of {} are beyond WAV's {} bytes a frame; write .npy or .dat",
         signal.channels(), sample.name, UINT16_MAX);
  }
  const std::string code = little_endian(sample.is_float ? 3 : 1, 2),
                    bits = little_endian(8 * sample.bytes, 2);
  const std::string shape = little_endian(signal.channels(), 2) + little_endian(rate, 4) +
                            little_endian(rate * frame_bytes, 4) + little_endian(frame_bytes, 2) + bits;
  // WAVE_FORMAT_EXTENSIBLE gets no speaker mask. It ends in a GUID that starts with the plain format code.
  using namespace std::string_literals;
  const std::string description =
      riff_chunk("fmt ", signal.channels() <= 2 && sample.bytes <= 2
                             ? code + shape
                             : "\xFE\xFF" + shape + little_endian(22, 2) + bits + little_endian(0, 4) + code +
                                   "\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71"s);

  // The room for RF64's sizes is there from the start, in a chunk that readers skip.
  constexpr std::size_t ds64_bytes = 28;
  const std::uint64_t data_bytes = frames * frame_bytes;
  const std::uint64_t riff_bytes = 4 + 8 + ds64_bytes + description.size() + 8 + data_bytes + is_padded;
  const bool is_long = riff_bytes >= UINT32_MAX;
  const std::string sizes =
      is_long ? riff_chunk("ds64", little_endian(riff_bytes, 8) + little_endian(data_bytes, 8) +
                                       little_endian(frames, 8) + little_endian(0, 4))
              : riff_chunk("JUNK", std::string(ds64_bytes, '\0'));
  return (is_long ? "RF64" : "RIFF") + little_endian(is_long ? UINT32_MAX : riff_bytes, 4) + "WAVE" + sizes +
         description + "data" + little_endian(is_long ? UINT32_MAX : data_bytes, 4);
}

std::unique_ptr<Writer> open_wav_writer(const Destination& destination, const Signal& signal,
                                        SampleFormat format) {
  return std::make_unique<WavWriter>(destination, signal, format, wav_header(signal, format, 0, false));
}

}  // namespace dsp
