#include "core/io/layouts/joined_columns.h"

#include <algorithm>

#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/transpose.h"

namespace dsp {
namespace {

/// A slab has the frames of each group of columns in turn.
class JoinedColumns final : public ChunkedRecording {
 public:
  JoinedColumns(Signal signal, SampleFormat format, std::int64_t frames, std::vector<Columns> columns)
      : ChunkedRecording(std::move(signal), format, frames),
        columns_(std::move(columns)),
        sample_bytes_(traits(format).bytes) {
    for (const Columns& group : columns_) firsts_.push_back(firsts_.back() + group.table.size());
  }

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    // Long enough to make up for opening a file. Rows a power of two apart would all map to one cache set.
    constexpr std::int64_t slab_frames = 16384 + 32;
    return slab_in_chunks(frame, slab_frames);
  }
  [[nodiscard]] std::size_t parts() const override { return columns_.size(); }

  void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    const std::size_t column_bytes = to.size() / signal().channels();
    columns_[part].read(slab.first,
                        to.subspan(firsts_[part] * column_bytes, columns_[part].table.size() * column_bytes));
  }

  void copy_frames(std::span<const std::byte> slab, std::size_t first,
                   std::span<std::byte> to) const override {
    const std::size_t column_bytes = slab.size() / signal().channels();
    for (std::size_t part = 0, end = 1; part < columns_.size(); part = end++) {
      // Single channels that follow each other are transposed together.
      const std::size_t width = columns_[part].table.size();
      while (width == 1 && end < columns_.size() && columns_[end].table.size() == 1) ++end;
      interleave({&slab[firsts_[part] * column_bytes + first * width * sample_bytes_], width * sample_bytes_,
                  width == 1 ? column_bytes : sample_bytes_},
                 &to[firsts_[part] * sample_bytes_], frame_bytes(), to.size() / frame_bytes(),
                 firsts_[end] - firsts_[part], sample_bytes_);
    }
  }

  std::vector<Columns> columns_;
  std::size_t sample_bytes_;
  /// The first channel of each group, and the number of all.
  std::vector<std::size_t> firsts_{0};
};

}  // namespace

std::unique_ptr<Recording> join_columns(Rate rate, SampleFormat format, std::int64_t frames,
                                        std::vector<Columns> columns) {
  Signal signal{rate};
  for (const Columns& group : columns)
    signal.table.insert(signal.table.end(), group.table.begin(), group.table.end());
  check_channel_count(std::ssize(signal.table));
  return std::make_unique<JoinedColumns>(std::move(signal), format, frames, std::move(columns));
}

}  // namespace dsp
