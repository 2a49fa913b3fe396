#include "core/io/formats/zarr/contents.h"

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

class ZarrRecording final : public ChunkedRecording {
 public:
  /// `is_sparse` says which columns of chunks may lack a chunk that is read.
  ZarrRecording(ZarrArray array, Signal signal, SampleFormat format, std::vector<bool> is_sparse)
      : ChunkedRecording(std::move(signal), format, static_cast<std::int64_t>(array.shape[0])),
        array_(std::move(array)),
        is_sparse_(std::move(is_sparse)) {}

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    return slab_in_chunks(frame, static_cast<std::int64_t>(array_.chunk[0]));
  }
  [[nodiscard]] std::size_t parts() const override { return array_.chunk_columns(); }

  void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
              Workspace& workspace) const override {
    if (!array_.read(slab.first, part, to, workspace) && !is_sparse_[part])
      fail(ErrorCode::read, "{} lacks a chunk at frame {}", array_.label(), slab.first);
  }

  ZarrArray array_;
  std::vector<bool> is_sparse_;
};

}  // namespace

SampleFormat zarr_sample_format(const ZarrArray& array) {
  if (array.holds_text()) fail(ErrorCode::format, "{} holds text, not samples", array.label());
  return array.type.sample_format(array.label());
}

std::unique_ptr<Recording> open_zarr_samples(ZarrArray array, Signal signal, const OpenOptions& options,
                                             const Logger& logger) {
  const SampleFormat format = zarr_sample_format(array);
  if (options.needs_data) array.check_readable();
  const PresentFrames present = frames_in_chunks(array.grid(), array.label(), options, logger);
  return place_segments(
      std::make_unique<ZarrRecording>(std::move(array), std::move(signal), format, present.is_sparse),
      present.segments);
}

StoredClock<double> zarr_times(const fs::path& folder) {
  if (!ZarrArray::is_at(folder)) return {};
  const ZarrArray array(folder);
  if (array.holds_text() || array.type.kind != 'f' || array.shape[1] != 1)
    fail(ErrorCode::format, "{} does not hold one time in seconds for each frame", array.label());
  const std::shared_ptr<const Recording> times = std::make_shared<ZarrRecording>(
      array, Signal{{}, ChannelTable(1)}, zarr_sample_format(array), std::vector{false});
  return {array.label(), times->frames(),
          [times, type = array.type](std::int64_t first, std::span<double> to) {
            std::vector<std::byte> stored(to.size() * type.bytes);
            times->read_stored(first, stored);
            for (std::size_t index = 0; index < to.size(); ++index)
              to[index] = type.number_at(stored.data(), index);
          }};
}

ChannelProperty zarr_property(const fs::path& folder) {
  if (!ZarrArray::is_at(folder)) return {};
  const ZarrArray array(folder);
  if (array.shape[0] > limits::channels || array.shape[1] > 3 ||
      array.shape[0] * array.shape[1] * array.item_bytes() > limits::parameter_file_bytes) {
    fail(ErrorCode::format, "{} is too large for a property of channels", array.label());
  }
  if (array.has_ragged_text) return {{}, array.ragged_texts()};
  const std::size_t row_bytes = array.shape[1] * array.item_bytes();
  std::vector<std::byte> items(array.shape[0] * row_bytes);
  Workspace workspace;
  for (std::uint64_t row = 0; row < array.shape[0]; row += array.chunk[0]) {
    const auto rows =
        std::span(items).subspan(row * row_bytes, std::min(array.chunk[0], array.shape[0] - row) * row_bytes);
    for (std::uint64_t column = 0; column < array.chunk_columns(); ++column)
      array.read(row, column, rows, workspace);
  }
  return ChannelProperty::from(items, array.type, array.characters);
}

}  // namespace dsp
