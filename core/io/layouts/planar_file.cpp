#include "core/io/layouts/planar_file.h"

#include <algorithm>
#include <atomic>

#include "core/base/error.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/transpose.h"

namespace dsp {
namespace {

/// Each thread reads records up to this size for itself. Threads would read too much of larger ones twice, so
/// they share those as slabs.
constexpr std::uint64_t small_record_bytes = std::uint64_t{128} << 10;
constexpr std::uint64_t planar_slab_bytes = std::uint64_t{1} << 20;
/// With shorter reads, the cost of the system call would dominate.
constexpr std::size_t min_read_bytes = std::size_t{16} << 10;
/// Roughly one thread's share of a slab.
constexpr std::size_t planar_part_bytes = std::size_t{256} << 10;

/// The end of the channels from `first` on that follow each other in a record, at most `last`.
std::size_t end_of_adjacent(const Records& records, std::size_t first, std::size_t last,
                            std::size_t channel_bytes) {
  std::size_t end = first + 1;
  while (end < last && records.starts[end] == records.starts[end - 1] + channel_bytes) ++end;
  return end;
}

/// Each thread reads the records that it needs, which is faster than fetching them from another core's cache.
class SmallRecords final : public Recording {
 public:
  SmallRecords(InputFile file, Signal signal, SampleFormat format, Records records)
      : Recording(std::move(signal), format, records.count * records.frames),
        file_(std::move(file)),
        records_(std::move(records)),
        sample_bytes_(traits(format).bytes) {}

 private:
  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    const std::int64_t end = first_frame + static_cast<std::int64_t>(to.size() / frame_bytes());
    for (std::int64_t frame = first_frame; frame < end;) {
      const std::int64_t within = frame % records_.frames,
                         count = std::min(end - frame, records_.frames - within);
      interleave_record(
          record_at(frame / records_.frames, (end - 1) / records_.frames) + within * sample_bytes_,
          &to[(frame - first_frame) * frame_bytes()], count);
      frame += count;
    }
  }

  /// Returns a record, and reads ahead some of those up to `last`. The result is valid until this thread's
  /// next call.
  [[nodiscard]] const std::byte* record_at(std::int64_t record, std::int64_t last) const {
    thread_local struct {
      std::uint64_t owner = 0;
      std::int64_t first = 0, count = 0;
      std::vector<std::byte> bytes;
    } kept;
    if (kept.owner != serial_ || record < kept.first || record >= kept.first + kept.count) {
      kept.owner = 0;
      kept.first = record;
      kept.count =
          1 + std::min(last - record, static_cast<std::int64_t>(small_record_bytes / records_.bytes));
      kept.bytes.resize(kept.count * records_.bytes);
      file_.read(records_.header_bytes + record * records_.bytes, kept.bytes);
      kept.owner = serial_;
    }
    return &kept.bytes[(record - kept.first) * records_.bytes];
  }

  /// Interleaves one record, in groups of channels that are adjacent in the file.
  void interleave_record(const std::byte* from, std::byte* to, std::size_t frames) const {
    const std::vector<std::uint64_t>& starts = records_.starts;
    const std::size_t step = records_.frames * sample_bytes_;
    for (std::size_t first = 0, end = 0; first < starts.size(); first = end) {
      end = end_of_adjacent(records_, first, starts.size(), step);
      interleave({from + starts[first], sample_bytes_, step}, to + first * sample_bytes_, frame_bytes(),
                 frames, end - first, sample_bytes_);
    }
  }

  /// Identifies the recording to the thread-local cache. Its address would not do, since a later recording
  /// may reuse it.
  static inline std::atomic<std::uint64_t> last_serial = 0;
  std::uint64_t serial_ = ++last_serial;
  InputFile file_;
  Records records_;
  std::size_t sample_bytes_;
};

/// Slabs stay planar, so that samples are transposed only once, when they are copied out.
class LargeRecords final : public ChunkedRecording {
 public:
  LargeRecords(InputFile file, Signal signal, SampleFormat format, Records records)
      : ChunkedRecording(std::move(signal), format, records.count * records.frames),
        file_(std::move(file)),
        records_(std::move(records)),
        sample_bytes_(traits(format).bytes),
        slab_frames_(std::min<std::int64_t>(
            records_.frames,
            std::min(std::max(planar_slab_bytes / frame_bytes(), min_read_bytes / sample_bytes_),
                     max_bytes / frame_bytes()))) {}

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    const std::int64_t record = frame - frame % records_.frames,
                       first = frame - (frame - record) % slab_frames_;
    return {first, std::min(first + slab_frames_, record + records_.frames)};
  }

  [[nodiscard]] std::size_t parts() const override {
    return std::clamp<std::size_t>(slab_frames_ * frame_bytes() / planar_part_bytes, 1, signal().channels());
  }

  [[nodiscard]] std::size_t slab_bytes(FrameSpan slab) const override {
    // Rows a power of two apart would all map to one cache set, so they are padded. Those of a whole record
    // are not, so that one read fills many.
    const std::size_t padding = slab_frames_ == records_.frames ? 0 : 64;
    return signal().channels() * ((slab.end - slab.first) * sample_bytes_ + padding);
  }

  void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    const std::uint64_t position = records_.header_bytes + slab.first / records_.frames * records_.bytes +
                                   slab.first % records_.frames * sample_bytes_;
    const std::size_t channels = signal().channels(), step = to.size() / channels,
                      row_bytes = (slab.end - slab.first) * sample_bytes_,
                      last = channels * (part + 1) / parts();
    for (std::size_t first = channels * part / parts(), end = 0; first < last; first = end) {
      end = step == row_bytes ? end_of_adjacent(records_, first, last, step) : first + 1;
      file_.read(position + records_.starts[first], to.subspan(first * step, (end - first) * row_bytes));
    }
  }

  void copy_frames(std::span<const std::byte> slab, std::size_t first,
                   std::span<std::byte> to) const override {
    const std::size_t channels = signal().channels();
    interleave({&slab[first * sample_bytes_], sample_bytes_, slab.size() / channels}, to.data(),
               frame_bytes(), to.size() / frame_bytes(), channels, sample_bytes_);
  }

  InputFile file_;
  Records records_;
  std::size_t sample_bytes_;
  std::int64_t slab_frames_;
};

}  // namespace

std::unique_ptr<Recording> open_records(InputFile file, Signal signal, SampleFormat format, Records records) {
  if (records.bytes <= small_record_bytes) {
    return std::make_unique<SmallRecords>(std::move(file), std::move(signal), format, std::move(records));
  }
  return std::make_unique<LargeRecords>(std::move(file), std::move(signal), format, std::move(records));
}

std::unique_ptr<Recording> open_planar(InputFile file, Signal signal, SampleFormat format,
                                       std::uint64_t header_bytes, std::optional<std::uint64_t> frames) {
  const std::size_t sample_bytes = traits(format).bytes, frame_bytes = signal.channels() * sample_bytes;
  const std::uint64_t present = file.size() - header_bytes;
  if (frames ? *frames > present / frame_bytes : present % frame_bytes != 0) {
    fail(ErrorCode::format,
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
