// NWB stored as HDF5.

#include <algorithm>

#include "core/base/error.h"
#include "core/io/formats/nwb/node.h"
#include "core/io/layouts/absent_chunks.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/libraries/hdf5.h"

namespace dsp::nwb {
namespace {

using Hdf5 = std::shared_ptr<const Hdf5Object>;

class NwbSeries final : public ChunkedRecording {
 public:
  NwbSeries(Hdf5 data, Signal signal, SampleFormat format, std::int64_t frames)
      : ChunkedRecording(std::move(signal), format, frames), data_(std::move(data)) {
    const std::vector<std::uint64_t> chunk = data_->chunk_shape();
    auto chunk_bytes = static_cast<double>(traits(format).bytes);
    for (const std::uint64_t size : chunk) chunk_bytes *= static_cast<double>(size);
    check_chunk(data_->label(), chunk_bytes);
    // A slab is whole rows of chunks, so that no chunk is decompressed twice, and at least 1 MiB, to amortise
    // the call.
    constexpr std::size_t min_bytes = std::size_t{1} << 20;
    const std::uint64_t row = chunk.empty() ? 1 : std::max<std::uint64_t>(chunk[0], 1);
    slab_frames_ = static_cast<std::int64_t>(row * (1 + min_bytes / frame_bytes() / row));
  }

 private:
  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    return slab_in_chunks(frame, slab_frames_);
  }
  void unpack(FrameSpan slab, std::size_t /*part*/, std::span<std::byte> to,
              Workspace& /*workspace*/) const override {
    data_->read(slab.first, *NpyType::of(format()), to);
  }

  Hdf5 data_;
  std::int64_t slab_frames_ = 1;
};

std::unique_ptr<Recording> open_nwb_data(const Hdf5& data, Signal signal, SampleFormat format,
                                         const OpenOptions& options, const Logger& logger) {
  const std::uint64_t frames = data->shape()[0], frame_bytes = signal.channels() * traits(format).bytes;
  // Contiguous data is read directly from the file, because HDF5 would use only one thread.
  if (const auto place = data->plain_place(*NpyType::of(format))) {
    InputFile file("", place->first);
    if (place->second > file.size() || frames > (file.size() - place->second) / frame_bytes) {
      fail(ErrorCode::format, "{} claims {} frames, which is more than the file holds", data->label(),
           frames);
    }
    return open_interleaved(std::move(file),
                            {std::move(signal), format, place->second, "", frames * frame_bytes}, logger);
  }
  auto stored = std::make_unique<NwbSeries>(data, std::move(signal), format, frames);
  const std::vector<std::uint64_t> chunk = data->chunk_shape();
  auto written = chunk.empty() ? std::nullopt : data->written_chunks(ChunkGrid::max_chunks);
  if (!written) return stored;
  ChunkGrid grid{stored->frames(), static_cast<std::int64_t>(chunk[0]),
                 chunk.size() == 2 ? (stored->signal().channels() - 1) / chunk[1] + 1 : 1,
                 std::move(*written)};
  return place_segments(std::move(stored),
                        frames_in_chunks(std::move(grid), data->label(), options, logger).segments);
}

class Hdf5Node final : public Node {
 public:
  explicit Hdf5Node(Hdf5 object) : object_(std::move(object)) {}

  [[nodiscard]] std::string label() const override { return object_->label(); }
  [[nodiscard]] std::vector<std::string> members() const override { return object_->members(); }
  [[nodiscard]] NodePointer member(const std::string& path) const override {
    Hdf5 found = object_->member(path);
    return found ? std::make_shared<Hdf5Node>(std::move(found)) : nullptr;
  }
  [[nodiscard]] std::optional<double> number_attribute(const char* name) const override {
    return object_->number_attribute(name);
  }
  [[nodiscard]] std::string text_attribute(const char* name) const override {
    return object_->text_attribute(name);
  }
  [[nodiscard]] std::vector<std::uint64_t> shape() const override { return object_->shape(); }

  [[nodiscard]] ChannelProperty values() const override {
    if (!object_->type()) return {{}, object_->texts()};
    std::vector<double> numbers(shape().at(0));
    times().read(0, numbers);
    return {numbers};
  }

  [[nodiscard]] StoredClock<double> times() const override {
    return {label(), shape().empty() ? 1 : static_cast<std::int64_t>(shape()[0]),
            [object = object_](std::int64_t first, std::span<double> to) {
              object->read(first, {'f', 8}, std::as_writable_bytes(to));
            }};
  }

  [[nodiscard]] SampleFormat sample_format() const override {
    const auto type = object_->type();
    if (!type) fail(ErrorCode::format, "{} does not hold numbers", label());
    // HDF5 converts types that are not among our sample formats to float64.
    return type->bytes == 8 || type == NpyType{'u', 4} ? SampleFormat::f64 : type->sample_format(label());
  }

  [[nodiscard]] std::unique_ptr<Recording> open(Signal signal, const OpenOptions& options,
                                                const Logger& logger) const override {
    return open_nwb_data(object_, std::move(signal), sample_format(), options, logger);
  }

 private:
  Hdf5 object_;
};

}  // namespace

NodePointer hdf5_root(const std::filesystem::path& file, const std::string& label) {
  return std::make_shared<Hdf5Node>(Hdf5Object::open(file, label));
}

}  // namespace dsp::nwb
