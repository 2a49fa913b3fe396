#include "core/engine/upstream/replay.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include "core/base/interruption.h"
#include "core/engine/chain.h"
#include "core/engine/frame_queue.h"
#include "core/engine/input_port.h"
#include "core/engine/upstream/recorded_source.h"

namespace dsp {
namespace {

/// The first frame at the rate `to` that is not before this frame at the rate `from`.
std::int64_t first_frame_from(std::int64_t frame, Rate from, Rate to) {
  return from == to ? frame : static_cast<std::int64_t>(std::ceil(from.seconds(frame) * to.hz() - 1e-6));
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

/// The pieces with their margins, as far as their segments go. Those go on across a loss of `bridged` frames.
Spans widened(const Spans& pieces, const Spans& recorded, std::int64_t bridged, std::int64_t before,
              std::int64_t after) {
  Spans segments, spans;
  for (const FrameSpan span : recorded) append_span(segments, span, bridged);
  for (const FrameSpan piece : pieces) {
    const FrameSpan segment = *std::ranges::upper_bound(segments, piece.first, {}, &FrameSpan::end);
    append_span(spans,
                {std::max(piece.first - before, segment.first), std::min(piece.end + after, segment.end)});
  }
  return common_spans(spans, recorded);
}

/// Passes on only the pieces, without their margins.
class Cutter final : public Consumer {
 public:
  Cutter(Spans pieces, Rate rate, const Origin& origin, Consumer& results)
      : pieces_(std::move(pieces)),
        rate_(rate),
        is_watched_(origin.is_watched),
        is_watched_for_files_(origin.is_watched_for_files),
        results_(results) {}

  /// The copies must leave out the same channels as their originals.
  [[nodiscard]] bool wants_faults() const override { return is_watched_; }
  [[nodiscard]] bool lists_faults() const override { return is_watched_for_files_; }

  void configure(const StreamFormat& format) override {
    frame_bytes_ = format.frame_bytes();
    const Rate rate = format.signal.rate;
    wanted_.clear();
    for (const FrameSpan piece : pieces_)
      wanted_.push_back(
          {first_frame_from(piece.first, rate_, rate), first_frame_from(piece.end, rate_, rate)});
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

  void note(const Faults& faults) override { results_.note(faults); }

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

  Spans pieces_;
  Rate rate_;
  bool is_watched_, is_watched_for_files_;
  Consumer& results_;
  Spans wanted_;
  std::size_t frame_bytes_ = 1;
};

/// A source's player, followed by the copies of the stages and by a cutter.
class ChainPlayer final : public Replay::Player {
 public:
  ChainPlayer(const std::vector<StageSpec>& stages, Cutter cutter, Stream& stream)
      : cutter_(std::move(cutter)), chain_(stages, stream, {}, cutter_) {}

  void feed_from(const Replay::Source& source, const Spans& spans, double bridge_s, double margin_limit_s,
                 Stream& stream) {
    chain_.configure(source.format);
    chain_.set_origin({.bridge_s = bridge_s});
    chain_.note({source.format.signal.channels(), source.losses});
    feeder_ = source.open(spans, margin_limit_s, stream, chain_);
  }

  bool advance() override {
    check_interruption();
    if (feeder_->advance()) return true;
    chain_.end_segment(Ending::end_of_stream);
    return false;
  }

  [[nodiscard]] std::shared_ptr<const void> samples() const override { return feeder_->samples(); }

 private:
  Cutter cutter_;
  Chain chain_;
  std::unique_ptr<Replay::Player> feeder_;
};

/// Joins all the frames that it is given, which last about `total_s`.
class FrameGatherer final : private InputPort::Receiver {
 public:
  FrameGatherer(Stream& stream, double total_s) : total_s_(total_s), port_(stream, {}, *this) {}
  [[nodiscard]] Consumer& consumer() { return port_; }

  Replay::Gathered result;

 private:
  void begin(const OpContext& context) override {
    result.signal = context.input;
    // A stage upstream may change its channels once it has its model, before the first frame.
    if (frames_ && !frames_->empty()) return;
    frames_.emplace(context.stream, context.input.channels()).reserve(context.input.rate.frames(total_s_));
  }
  void process(const Block& block) override {
    frames_->append(block);
    result.frames = frames_->all();
    append_span(result.spans, {block.first_frame, block.end_frame()});
  }
  void take_faults(const Faults& faults) override {
    result.faults.insert(result.faults.end(), faults.list.begin(), faults.list.end());
  }

  double total_s_;
  std::optional<FrameQueue> frames_;
  InputPort port_;
};

void play_gathered(const Replay::Gathered& earlier, const DeviceLimits& limits, Chain& chain) {
  if (earlier.frames.empty()) return;
  chain.configure({earlier.signal});
  chain.note({earlier.frames.channels, earlier.faults});
  const std::size_t block_frames = preferred_block_frames(earlier.frames.channels, limits);
  Block rest = earlier.frames;
  for (const FrameSpan span : earlier.spans) {
    for (std::int64_t frame = span.first; frame < span.end;) {
      const Block block = rest.first(std::min<std::size_t>(block_frames, span.end - frame));
      chain.push({.first_frame = frame, .bytes = block.samples.as<std::byte>(), .was_block = true});
      rest = rest.after(block.frames());
      frame += static_cast<std::int64_t>(block.frames());
    }
  }
  chain.end_segment(Ending::end_of_stream);
}

}  // namespace

/// What was last gathered, for as long as someone keeps it.
struct Replay::Shelf {
  std::mutex lock;
  Pieces pieces{};
  const Device* device = nullptr;
  std::weak_ptr<const Gathered> gathered;
};

Replay::Replay(const Recording& recording, Opener open, std::string_view select)
    : Replay(recorded_source(recording, std::move(open), select)) {}

Replay::Replay(std::shared_ptr<const Source> source)
    : source_(std::move(source)), shelf_(std::make_shared<Shelf>()) {}

std::shared_ptr<const Replay> Replay::followed_by(StageSpec stage, double window_s, bool is_framewise) const {
  const auto longer = std::make_shared<Replay>(*this);
  if (!is_framewise) longer->learner_input_.reset();
  if (is_framewise && stage.model && stage.model->has_value())
    longer->learner_input_ = std::make_shared<Replay>(*this);
  longer->stages_.push_back(std::move(stage));
  longer->window_s_ += window_s;
  longer->shelf_ = std::make_shared<Shelf>();
  return longer;
}

double Replay::recorded_s() const {
  return source_->format.signal.rate.seconds(frames_in(source_->segments));
}

Spans Replay::segments_at(Rate rate) const {
  const Rate own = source_->format.signal.rate;
  Spans segments;
  for (const FrameSpan segment : source_->segments)
    append_span(segments,
                {first_frame_from(segment.first, own, rate), first_frame_from(segment.end, own, rate)});
  return segments;
}

std::unique_ptr<Replay::Player> Replay::open(const Spans& wanted, Rate rate, const Origin& origin,
                                             double margin_limit_s, Stream& stream, Consumer& results) const {
  const Rate own = source_->format.signal.rate;
  Spans needed;
  for (const FrameSpan span : wanted) {
    // Both ends are rounded outwards.
    append_span(needed, {-first_frame_from(-span.first, rate, own), first_frame_from(span.end, rate, own)});
  }
  const double settling_s = std::clamp(origin.settling_s - source_->settling_s, 0.0, margin_limit_s),
               latency_s = std::clamp(origin.latency_s - source_->latency_s, 0.0, settling_s);
  const Spans spans =
      widened(common_spans(needed, source_->segments), source_->segments, own.whole_frames(origin.bridge_s),
              own.frames(settling_s), own.frames(latency_s + window_s_));
  auto player = std::make_unique<ChainPlayer>(stages_, Cutter(wanted, rate, origin, results), stream);
  player->feed_from(*source_, spans, origin.bridge_s, margin_limit_s, stream);
  return player;
}

std::shared_ptr<const void> Replay::play(Pieces pieces, const Origin& origin, Stream& stream,
                                         Consumer& results) const {
  const Rate rate = source_->format.signal.rate;
  // A slow filter gets less than it needs, or the margins would be most of the recording. It starts in its
  // steady state, so its error is no larger than the slow waves that it removes.
  const double margin_limit_s = std::max(0.5, 0.015 * recorded_s() / static_cast<double>(pieces.count));
  const Spans wanted = spread(source_->segments, static_cast<std::int64_t>(pieces.count),
                              std::max<std::int64_t>(rate.frames(pieces.each_s), 1));
  const auto player = open(wanted, rate, origin, margin_limit_s, stream, results);
  while (player->advance()) {
  }
  return player->samples();
}

std::shared_ptr<const Replay::Gathered> Replay::gather(Pieces pieces, const Origin& origin,
                                                       Stream& stream) const {
  const std::scoped_lock locked(shelf_->lock);
  auto gathered = shelf_->gathered.lock();
  if (gathered && shelf_->pieces == pieces && shelf_->device == &stream.device()) return gathered;

  FrameGatherer gatherer(stream, std::min(static_cast<double>(pieces.count) * pieces.each_s, recorded_s()));
  std::optional<Chain> rest;
  if (learner_input_) {
    rest.emplace(std::vector(stages_.begin() + std::ssize(learner_input_->stages_), stages_.end()), stream,
                 Logger{}, gatherer.consumer());
  }
  // The way is the same whether or not the earlier frames are still there, since that depends on the timing
  // of threads. Faults, though, can be found only in the raw samples.
  if (rest && !rest->wants_faults()) {
    play_gathered(*learner_input_->gather(pieces, origin, stream), stream.device().limits(), *rest);
  } else {
    static_cast<void>(play(pieces, origin, stream, gatherer.consumer()));
  }
  gathered = std::make_shared<const Gathered>(std::move(gatherer.result));
  shelf_->pieces = pieces;
  shelf_->device = &stream.device();
  shelf_->gathered = gathered;
  return gathered;
}

}  // namespace dsp
