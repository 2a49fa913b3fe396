#include "core/io/layouts/planar_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/transpose.h"

namespace dsp {
namespace {

/// A slab is one read of whole records if they are at most this large, and else one read a channel.
constexpr std::uint64_t planar_slab_bytes = std::uint64_t{1} << 20;
/// Shorter reads would spend their time entering the kernel.
constexpr std::size_t least_read_bytes = std::size_t{16} << 10;
/// One thread's share of such a slab.
constexpr std::size_t channels_in_part = 16;

/// Slabs stay channel after channel, so that samples are moved only once, on their way out.
class PlanarFile final : public ChunkedRecording {
 public:
  PlanarFile(InputFile file, Signal signal, SampleFormat format, Records records)
      : ChunkedRecording(std::move(signal), format, records.count * records.frames),
        file_(std::move(file)),
        records_(std::move(records)),
        sample_bytes_(traits(format).bytes) {}

 private:
  [[nodiscard]] bool reads_whole_records() const { return records_.bytes <= planar_slab_bytes; }

  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    if (reads_whole_records()) {
      return slab_in_chunks(frame,
                            records_.frames * static_cast<std::int64_t>(planar_slab_bytes / records_.bytes));
    }
    const auto length = static_cast<std::int64_t>(
        std::min(std::max(planar_slab_bytes / frame_bytes(), least_read_bytes / sample_bytes_),
                 most_bytes / frame_bytes()));
    const std::int64_t record = frame - frame % records_.frames, first = frame - (frame - record) % length;
    return {first, std::min(first + length, record + records_.frames)};
  }

  [[nodiscard]] std::size_t parts() const override {
    return reads_whole_records() ? 1 : (signal().channels() + channels_in_part - 1) / channels_in_part;
  }

  [[nodiscard]] std::size_t slab_bytes(FrameSpan slab) const override {
    const auto frames = static_cast<std::size_t>(slab.end - slab.first);
    // Rows a power of two apart would all fall into one set of the cache.
    return reads_whole_records() ? frames / records_.frames * records_.bytes
                                 : signal().channels() * (frames * sample_bytes_ + 64);
  }

  void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    const std::uint64_t position = records_.header_bytes + slab.first / records_.frames * records_.bytes;
    if (reads_whole_records()) return file_.read(position, to);
    const std::size_t channels = signal().channels(), step = to.size() / channels,
                      first = part * channels_in_part;
    for (std::size_t channel = first; channel < std::min(first + channels_in_part, channels); ++channel) {
      file_.read(position + records_.starts[channel] + slab.first % records_.frames * sample_bytes_,
                 to.subspan(channel * step, (slab.end - slab.first) * sample_bytes_));
    }
  }

  void copy_frames(std::span<const std::byte> slab, std::size_t first,
                   std::span<std::byte> to) const override {
    const std::size_t channels = signal().channels(), frames = to.size() / frame_bytes();
    if (!reads_whole_records()) {
      return interleave({&slab[first * sample_bytes_], sample_bytes_, slab.size() / channels}, to.data(),
                        frame_bytes(), frames, channels, sample_bytes_);
    }
    const auto length = static_cast<std::size_t>(records_.frames);
    for (std::size_t done = 0; done < frames;) {
      const std::size_t record = (first + done) / length, within = (first + done) % length;
      const std::size_t count = std::min(frames - done, length - within);
      interleave_record(&slab[record * records_.bytes + within * sample_bytes_], &to[done * frame_bytes()],
                        count);
      done += count;
    }
  }

  /// Goes by runs of channels between which no other signal lies.
  void interleave_record(const std::byte* from, std::byte* to, std::size_t frames) const {
    const std::vector<std::uint64_t>& starts = records_.starts;
    const std::size_t step = records_.frames * sample_bytes_;
    for (std::size_t first = 0, end = 1; first < starts.size(); first = end++) {
      while (end < starts.size() && starts[end] == starts[end - 1] + step) ++end;
      interleave({from + starts[first], sample_bytes_, step}, to + first * sample_bytes_, frame_bytes(),
                 frames, end - first, sample_bytes_);
    }
  }

  InputFile file_;
  Records records_;
  std::size_t sample_bytes_;
};

}  // namespace

std::unique_ptr<Recording> open_records(InputFile file, Signal signal, SampleFormat format, Records records) {
  return std::make_unique<PlanarFile>(std::move(file), std::move(signal), format, std::move(records));
}

std::unique_ptr<Recording> open_planar(InputFile file, Signal signal, SampleFormat format,
                                       std::uint64_t header_bytes, std::optional<std::uint64_t> frames) {
  const std::size_t sample_bytes = traits(format).bytes, frame_bytes = signal.channels() * sample_bytes;
  const std::uint64_t present = file.size() - header_bytes;
  if (frames ? *frames > present / frame_bytes : present % frame_bytes != 0) {
    fail(Fault::format,
         "{} has {} bytes of samples, which do not make {} equal channels of {}{}; it is cut short or "
         "misdescribed",
         file.label(), present, signal.channels(), frames ? fmt::format("{} samples of ", *frames) : "",
         traits(format).name);
  }
  const std::uint64_t length = frames.value_or(present / frame_bytes);
  Records records{header_bytes, 1, length * frame_bytes, static_cast<std::int64_t>(length), {}};
  for (std::size_t channel = 0; channel < signal.channels(); ++channel) {
    records.starts.push_back(channel * length * sample_bytes);
  }
  return open_records(std::move(file), std::move(signal), format, std::move(records));
}

}  // namespace dsp
