// NumPy's .npy: an array of frames by channels, or of one channel's samples.

#include "core/error.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/npy_header.h"
#include "core/io/parameter_file.h"
#include "core/io/readers/formats.h"
#include "core/limits.h"

namespace dsp {
namespace {

SampleFormat sample_format(const InputFile& file, const NpyType& type) {
  for (const SampleFormat format : sample_formats) {
    if (NpyType::of(format) == type) return format;
  }
  fail(Fault::format, "{} holds {}, which is not a sample format; save array.astype('<f4')", file.label(),
       type.name());
}

std::unique_ptr<Recording> open_npy(InputFile file, const OpenOptions& options, const Notices& notices) {
  const NpyHeader header = read_npy_header(file);
  const std::vector<std::size_t>& shape = header.shape;
  const std::size_t channels = shape.size() == 2 ? shape[1] : 1;
  if (shape.empty() || shape.size() > 2 || channels == 0 || channels > limits::channels) {
    fail(Fault::format, "{} holds an array of {}; it must be frames by 1 to {} channels", file.label(),
         describe_shape(shape), limits::channels);
  }
  const std::size_t frames = shape[0];
  if (header.is_fortran_order && frames > 1 && channels > 1) {
    fail(Fault::format, "{} is in Fortran order; save numpy.ascontiguousarray(array)", file.label());
  }
  const SampleFormat format = sample_format(file, header.type);
  if (options.rate_hz == 0)
    fail(Fault::settings, "{} does not state its sampling rate; set rate", file.label());

  Interleaving layout{signal_from_options(options, static_cast<std::int64_t>(channels), format), format,
                      header.data_position};
  const std::uint64_t frame_bytes = channels * header.type.bytes,
                      present = file.size() - header.data_position;
  if (frames <= present / frame_bytes) layout.data_bytes = frames * frame_bytes;
  if (layout.data_bytes != present) {
    layout.disagreement = fmt::format("its header claims {} frames of {} bytes, but {} bytes follow", frames,
                                      frame_bytes, present);
  }
  return open_interleaved(std::move(file), std::move(layout), notices);
}

}  // namespace

std::vector<FoundStream> find_npy(const std::filesystem::path& location) {
  if (extension_of(location) != ".npy") return {};
  return {{"", [location](const OpenOptions& options, const Notices& notices) {
             return open_npy({"location", location}, options, notices);
           }}};
}

}  // namespace dsp
