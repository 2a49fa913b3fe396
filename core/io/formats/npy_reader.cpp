// Reads NumPy's .npy: an array of frames by channels, or a one-dimensional array as one channel.

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/file/npy_header.h"
#include "core/io/file/parameter_file.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/sidecar.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/planar_file.h"

namespace dsp {
namespace {

std::unique_ptr<Recording> open_npy(const std::filesystem::path& location, const OpenOptions& options,
                                    const Logger& logger) {
  InputFile file("location", location);
  const NpyHeader header = read_npy_header(file);
  const std::vector<std::size_t>& shape = header.shape;
  const std::size_t channels = shape.size() == 2 ? shape[1] : 1;
  const std::size_t max_channels = has_sidecar(location) ? limits::derived_channels : limits::channels;
  if (shape.empty() || shape.size() > 2 || channels == 0 || channels > max_channels) {
    fail(ErrorCode::format, "{} holds an array of {}; it must be frames by 1 to {} channels", file.label(),
         describe_shape(shape), max_channels);
  }
  const std::size_t frames = shape[0];
  const SampleFormat format = header.type.sample_format(file.label());
  std::optional<Signal> signal = signal_beside(location, channels, format, frames, logger);
  const bool is_ours = signal.has_value();
  if (!is_ours)
    signal = signal_from_options(file.label(), options, static_cast<std::int64_t>(channels), format);
  if (header.is_fortran_order && channels > 1) {
    return open_planar(std::move(file), std::move(*signal), format, header.data_position, frames);
  }

  Interleaving layout{std::move(*signal), format, header.data_position};
  const std::uint64_t frame_bytes = channels * header.type.bytes,
                      present = file.size() - header.data_position;
  if (frames <= present / frame_bytes) layout.data_bytes = frames * frame_bytes;
  if (layout.data_bytes != present) {
    // A writer that was killed may not have counted its last block in the header.
    if (is_ours && !read_sidecar(Json(InputFile("", sidecar_path(location)))).frames)
      layout.data_bytes.reset();
    layout.disagreement = fmt::format("its header claims {} frames of {} bytes, but {} bytes follow", frames,
                                      frame_bytes, present);
  }
  return open_interleaved(std::move(file), std::move(layout), logger);
}

}  // namespace

std::vector<FoundStream> find_npy(const std::filesystem::path& location) {
  if (extension_of(location) != ".npy") return {};
  return {{"", location, {location, sidecar_path(location)}, std::bind_front(open_npy, location)}};
}

}  // namespace dsp
