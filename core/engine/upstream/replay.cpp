#include "core/engine/upstream/replay.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include "core/base/error.h"
#include "core/base/os/pages.h"
#include "core/engine/chain.h"

namespace dsp {
namespace {

using Spans = std::vector<FrameSpan>;

/// No more than this is read before it is played.
constexpr std::size_t max_read_bytes = std::size_t{512} << 20;

std::int64_t frames_in(const Spans& spans) {
  std::int64_t frames = 0;
  for (const FrameSpan span : spans) frames += span.end - span.first;
  return frames;
}

/// Each piece lies in its own equal share of the recorded frames. Its place there follows the multiples of
/// the golden ratio, so that no periodic artefact can meet every piece.
Spans spread(const Spans& segments, std::int64_t count, std::int64_t length) {
  const std::int64_t recorded = frames_in(segments);
  if (length >= (recorded + count - 1) / count) return segments;
  Spans pieces;
  auto segment = segments.begin();
  for (std::int64_t piece = 0, passed = 0; piece < count; ++piece) {
    const std::int64_t share = recorded / count;
    const double place = std::fmod(static_cast<double>(piece + 1) * std::numbers::phi, 1.0);
    std::int64_t first =
        piece * share + static_cast<std::int64_t>(place * static_cast<double>(share - length));
    for (const std::int64_t end = first + length; first < end;) {
      for (; first >= passed + segment->end - segment->first; ++segment)
        passed += segment->end - segment->first;
      const std::int64_t start = segment->first + first - passed;
      pieces.push_back({start, std::min(start + end - first, segment->end)});
      first += pieces.back().end - start;
    }
  }
  return pieces;
}

/// The pieces with their margins, as far as their segments go. Spans that overlap are joined, and none is
/// longer than `longest`.
Spans widened(const Spans& pieces, const Spans& segments, std::int64_t before, std::int64_t after,
              std::int64_t longest) {
  Spans spans;
  for (const FrameSpan piece : pieces) {
    const FrameSpan segment = *std::ranges::upper_bound(segments, piece.first, {}, &FrameSpan::end);
    const std::int64_t end = std::min(piece.end + after, segment.end);
    std::int64_t first =
        std::max({piece.first - before, segment.first, spans.empty() ? 0 : spans.back().end});
    for (; first < end; first += longest) spans.push_back({first, std::min(first + longest, end)});
  }
  return spans;
}

/// Passes on only the pieces, without their margins.
class Cutter final : public Consumer {
 public:
  Cutter(const Spans& pieces, Rate rate, Consumer& results)
      : pieces_(pieces), rate_(rate), results_(results) {}

  void configure(const StreamFormat& format) override {
    frame_bytes_ = format.frame_bytes();
    const auto first_from = [&](std::int64_t frame) {
      const Rate rate = format.signal.rate;
      return rate == rate_ ? frame
                           : static_cast<std::int64_t>(std::ceil(rate_.seconds(frame) * rate.hz() - 1e-6));
    };
    wanted_.clear();
    for (const FrameSpan piece : pieces_) wanted_.push_back({first_from(piece.first), first_from(piece.end)});
    results_.configure(format);
  }

  void push(StoredBlock block) override {
    const auto frames = static_cast<std::int64_t>(block.size_bytes() / frame_bytes_);
    for (const FrameSpan part : parts_of({block.first_frame, block.first_frame + frames})) {
      const std::size_t skip = (part.first - block.first_frame) * frame_bytes_,
                        size = (part.end - part.first) * frame_bytes_;
      results_.push(
          block.bytes.empty()
              ? StoredBlock{.first_frame = part.first, .borrowed = block.borrowed.subspan(skip, size)}
              : StoredBlock{part.first, block.bytes.view(skip, size), {}, block.was_block});
    }
  }

  void push(const Events& events) override {
    Events rest = events;
    for (const FrameSpan part : parts_of({events.first_frame, events.end_frame})) {
      rest.take_before(part.first);
      results_.push(rest.take_before(part.end));
    }
  }

 private:
  [[nodiscard]] Spans parts_of(FrameSpan span) const {
    Spans parts;
    for (auto piece = std::ranges::upper_bound(wanted_, span.first, {}, &FrameSpan::end);
         piece != wanted_.end() && piece->first < span.end; ++piece) {
      const FrameSpan part{std::max(piece->first, span.first), std::min(piece->end, span.end)};
      if (part.first < part.end) parts.push_back(part);
    }
    return parts;
  }

  const Spans& pieces_;
  Rate rate_;
  Consumer& results_;
  Spans wanted_;
  std::size_t frame_bytes_ = 1;
};

}  // namespace

struct Replay::Source {
  /// The stored samples of some spans. Those of a span that could not be read are empty.
  struct Samples {
    Spans spans;
    /// Huge pages, since filling small ones takes longer than reading.
    std::shared_ptr<void> memory;
    std::vector<std::span<std::byte>> bytes;
  };

  Opener open;
  Selection selection;
  SampleFormat format;
  Spans segments;
  std::mutex lock;
  std::weak_ptr<const Samples> latest;

  [[nodiscard]] StreamFormat stream_format() const { return {selection.signal(), format}; }

  std::shared_ptr<const Samples> read(const Spans& spans, Device& device) {
    const std::scoped_lock locked(lock);
    if (auto known = latest.lock(); known && known->spans == spans) return known;
    const std::size_t frame_bytes = stream_format().frame_bytes();
    const auto recording = open();
    const std::size_t size = frames_in(spans) * frame_bytes;
    auto* next = static_cast<std::byte*>(os::allocate_pages(size));
    if (!next) fail(ErrorCode::memory, "out of memory for {} MiB of the recording to learn from", size >> 20);
    const auto samples =
        std::make_shared<Samples>(Samples{spans, {next, [size](void* dead) { os::free_pages(dead, size); }}});
    for (const FrameSpan span : spans)
      next += samples->bytes.emplace_back(next, (span.end - span.first) * frame_bytes).size();
    device.arena().for_each(spans.size(), [&](std::size_t index) {
      try {
        recording->read(spans[index].first, selection, samples->bytes[index]);
      } catch (const Error&) {
        // The pipeline's own reader reports the damage, if it ever gets there.
        samples->bytes[index] = {};
      }
    });
    latest = samples;
    return samples;
  }
};

Replay::Replay(const Recording& recording, Opener open, std::string_view select)
    : source_(new Source{std::move(open), Selection(recording.signal(), select), recording.format(),
                         recording.runs()}) {
  std::erase_if(source_->segments, [](FrameSpan segment) { return segment.first >= segment.end; });
}

std::shared_ptr<const Replay> Replay::followed_by(StageSpec stage, double window_s) const {
  const auto longer = std::make_shared<Replay>(*this);
  longer->stages_.push_back(std::move(stage));
  longer->window_s_ += window_s;
  return longer;
}

double Replay::recorded_s() const {
  return source_->selection.signal().rate.seconds(frames_in(source_->segments));
}

std::shared_ptr<const void> Replay::play(Pieces pieces, const Origin& origin, Stream& stream,
                                         Consumer& results) const {
  const StreamFormat format = source_->stream_format();
  const Rate rate = format.signal.rate;
  const auto frame_bytes = static_cast<std::int64_t>(format.frame_bytes());
  // A slow filter gets less than it needs, or the margins would be most of the recording. It starts in its
  // steady state, so its error is no larger than the slow waves that it removes.
  const double margin_limit_s = std::max(0.5, 0.015 * recorded_s() / static_cast<double>(pieces.count));
  const Spans wanted = spread(source_->segments, static_cast<std::int64_t>(pieces.count),
                              std::max<std::int64_t>(rate.frames(pieces.each_s), 1));
  const Spans spans =
      widened(wanted, source_->segments, rate.frames(std::min(origin.settling_s, margin_limit_s)),
              rate.frames(std::min({origin.latency_s, origin.settling_s, margin_limit_s}) + window_s_),
              static_cast<std::int64_t>(max_read_bytes / 16) / frame_bytes + 1);

  Cutter cutter(wanted, rate, results);
  Chain chain(stages_, stream, {}, cutter);
  chain.configure(format);
  const auto block_frames = static_cast<std::int64_t>(
      frames_of_block(format.signal.channels(), stream.device().limits().source_bytes));
  std::shared_ptr<const Source::Samples> samples;
  for (auto next = spans.begin(); next != spans.end();) {
    Spans batch;
    for (std::size_t bytes = 0; next != spans.end() && bytes < max_read_bytes; ++next) {
      batch.push_back(*next);
      bytes += (next->end - next->first) * frame_bytes;
    }
    samples = source_->read(batch, stream.device());
    for (std::size_t index = 0; index < batch.size(); ++index) {
      std::span<const std::byte> rest = samples->bytes[index];
      for (std::int64_t frame = batch[index].first; !rest.empty(); frame += block_frames) {
        const auto block = rest.first(std::min<std::size_t>(rest.size(), block_frames * frame_bytes));
        chain.push({.first_frame = frame, .borrowed = block});
        rest = rest.subspan(block.size());
      }
    }
  }
  chain.end_segment(Ending::end_of_stream);
  return samples;
}

}  // namespace dsp
