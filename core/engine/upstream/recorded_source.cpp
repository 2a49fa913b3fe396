#include "core/engine/upstream/recorded_source.h"

#include <algorithm>
#include <mutex>

#include "core/base/error.h"
#include "core/base/os/pages.h"
#include "core/io/block_reader.h"
#include "core/io/metadata.h"

namespace dsp {
namespace {

/// Up to this much is read at once, and kept for other players. More is read block by block.
constexpr std::size_t max_read_bytes = std::size_t{128} << 20;

/// The stored samples of some spans. Those of a span that could not be read are empty.
struct ReadSpans {
  Spans spans;
  /// Huge pages, since filling small ones takes longer than reading.
  std::shared_ptr<void> memory;
  std::vector<std::span<std::byte>> bytes;
};

class RecordedSource final : public Replay::Source {
 public:
  RecordedSource(const Recording& recording, Replay::Opener open, std::string_view select)
      : open_(std::move(open)), selection_(recording.signal(), select) {
    format = {selection_.signal(), recording.format()};
    segments = recording.runs();
    if (const auto& metadata = recording.metadata()) losses = selection_.chosen(metadata->losses);
    std::erase_if(segments, [](FrameSpan segment) { return segment.first >= segment.end; });
  }

  [[nodiscard]] std::unique_ptr<Replay::Player> open(const Spans& spans, double margin_limit_s,
                                                     Stream& stream, Consumer& next) const override;

  [[nodiscard]] std::unique_ptr<BlockReader> block_reader(Device& device) const {
    const std::size_t frames = block_frames(device);
    return std::make_unique<BlockReader>(
        device, open_(), selection_,
        BlockReader::Settings{static_cast<std::int64_t>(frames),
                              BlockReader::gains_by_reading_ahead(device, frames * format.frame_bytes())});
  }

  [[nodiscard]] std::size_t block_frames(const Device& device) const {
    return frames_of_block(format.signal.channels(), device.limits().source_bytes);
  }

  [[nodiscard]] std::size_t bytes_in(const Spans& spans) const {
    std::size_t size = 0;
    for (const FrameSpan span : spans) size += (span.end - span.first) * format.frame_bytes();
    return size;
  }

  std::shared_ptr<const ReadSpans> read(const Spans& spans, Device& device) const {
    const std::scoped_lock locked(lock_);
    if (auto known = latest_.lock(); known && known->spans == spans) return known;
    const auto recording = open_();
    const std::size_t size = bytes_in(spans);
    auto* next = static_cast<std::byte*>(os::allocate_pages(size));
    if (!next) fail(ErrorCode::memory, "out of memory for {} MiB of the recording to learn from", size >> 20);
    const auto samples = std::make_shared<ReadSpans>(
        ReadSpans{spans, {next, [size](void* dead) { os::free_pages(dead, size); }}});
    for (const FrameSpan span : spans)
      next += samples->bytes.emplace_back(next, (span.end - span.first) * format.frame_bytes()).size();
    device.arena().for_each(spans.size(), [&](std::size_t index) {
      try {
        recording->read(spans[index].first, selection_, samples->bytes[index]);
      } catch (const Error&) {
        // The pipeline's own reader reports the damage, if it ever gets there.
        samples->bytes[index] = {};
      }
    });
    latest_ = samples;
    return samples;
  }

 private:
  Replay::Opener open_;
  Selection selection_;
  mutable std::mutex lock_;
  mutable std::weak_ptr<const ReadSpans> latest_;
};

/// Reads all its spans in parallel, and then pushes one of them at each step.
class ShortPlayer final : public Replay::Player {
 public:
  ShortPlayer(const RecordedSource& source, const Spans& spans, Device& device, Consumer& next)
      : next_(next), frame_bytes_(source.format.frame_bytes()), block_frames_(source.block_frames(device)) {
    // A long span is cut, so that several threads can read it.
    const auto longest = static_cast<std::int64_t>(max_read_bytes / 16 / frame_bytes_ + 1);
    Spans pieces;
    for (const FrameSpan span : spans) {
      for (std::int64_t first = span.first; first < span.end; first += longest)
        pieces.push_back({first, std::min(first + longest, span.end)});
    }
    if (!pieces.empty()) read_ = source.read(pieces, device);
  }

  bool advance() override {
    if (!read_ || played_ == read_->spans.size()) return false;
    std::int64_t frame = read_->spans[played_].first;
    for (std::span<const std::byte> rest = read_->bytes[played_++]; !rest.empty();) {
      const auto block = rest.first(std::min(rest.size(), block_frames_ * frame_bytes_));
      next_.push({.first_frame = frame, .borrowed = block});
      rest = rest.subspan(block.size());
      frame += static_cast<std::int64_t>(block_frames_);
    }
    return true;
  }

  [[nodiscard]] std::shared_ptr<const void> samples() const override { return read_; }

 private:
  Consumer& next_;
  std::size_t frame_bytes_, block_frames_;
  std::shared_ptr<const ReadSpans> read_;
  std::size_t played_ = 0;
};

/// Reads as the pipeline's source does, and pushes one block at each step.
class LongPlayer final : public Replay::Player {
 public:
  LongPlayer(const RecordedSource& source, Spans spans, Device& device, Consumer& next)
      : next_(next),
        block_frames_(static_cast<std::int64_t>(source.block_frames(device))),
        reader_(source.block_reader(device)) {
    reader_->seek(std::move(spans));
  }

  bool advance() override {
    if (reader_->is_at_end()) return false;
    BlockReader::Stored block;
    try {
      block = reader_->next();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::memory) throw;
      // The pipeline's own reader reports the damage, if it ever gets there.
      reader_->seek(reader_->next_frame() + block_frames_, reader_->end_frame());
      return true;
    }
    next_.push({.first_frame = block.first_frame, .bytes = std::move(block.bytes)});
    return true;
  }

 private:
  Consumer& next_;
  std::int64_t block_frames_;
  std::unique_ptr<BlockReader> reader_;
};

std::unique_ptr<Replay::Player> RecordedSource::open(const Spans& spans, double /*margin_limit_s*/,
                                                     Stream& stream, Consumer& next) const {
  if (bytes_in(spans) > max_read_bytes)
    return std::make_unique<LongPlayer>(*this, spans, stream.device(), next);
  return std::make_unique<ShortPlayer>(*this, spans, stream.device(), next);
}

}  // namespace

std::shared_ptr<const Replay::Source> recorded_source(const Recording& recording, Replay::Opener open,
                                                      std::string_view select) {
  return std::make_shared<RecordedSource>(recording, std::move(open), select);
}

}  // namespace dsp
