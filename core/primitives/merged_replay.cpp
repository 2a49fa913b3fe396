#include "core/primitives/merged_replay.h"

#include <algorithm>
#include <deque>

#include "core/base/error.h"
#include "core/engine/input_port.h"
#include "core/primitives/frame_joiner.h"

namespace dsp {
namespace {

/// Plays only the inputs for which the others wait, so that little is held back.
class MergingPlayer final : public Replay::Player, private Output {
 public:
  MergingPlayer(const std::vector<Origin>& origins, const Signal& joined, const Spans& spans,
                double margin_limit_s, Stream& stream, Consumer& next)
      : channels_(joined.channels()), next_(next), joiner_(stream, origins.size()) {
    for (const Origin& origin : origins) {
      Input& input = inputs_.emplace_back(joiner_, inputs_.size(), stream);
      input.player = origin.replay->open(spans, joined.rate, origin, margin_limit_s, stream, input.port);
    }
  }

  bool advance() override {
    const auto awaited = std::ranges::find_if(
        inputs_, [&](const Input& input) { return joiner_.held_bytes(input.index) == 0; });
    if (awaited->has_ended) return false;
    awaited->has_ended = !awaited->player->advance();
    // It leaves at least one input without frames.
    joiner_.join(*this);
    return true;
  }

 private:
  struct Input final : InputPort::Receiver {
    Input(FrameJoiner& shared, std::size_t place, Stream& stream)
        : joiner(shared), index(place), port(stream, {}, *this) {}
    void begin(const OpContext& /*context*/) override {}
    void process(const Block& block) override { joiner.push(index, block); }

    FrameJoiner& joiner;
    std::size_t index;
    InputPort port;
    std::unique_ptr<Replay::Player> player;
    bool has_ended = false;
  };

  void put(Block block) override {
    if (block.channels != channels_) fail(ErrorCode::read, "a recording has changed while it was being read");
    next_.push({.first_frame = block.first_frame, .bytes = block.samples.as<std::byte>(), .was_block = true});
  }
  void put(Events /*events*/) override {}

  std::size_t channels_;
  Consumer& next_;
  FrameJoiner joiner_;
  std::deque<Input> inputs_;
};

class MergedSource final : public Replay::Source {
 public:
  MergedSource(std::vector<Origin> inputs, const Signal& joined, const Origin& merged)
      : inputs_(std::move(inputs)) {
    format = {joined};
    latency_s = merged.latency_s;
    settling_s = merged.settling_s;
    segments = {{INT64_MIN, INT64_MAX}};
    for (const Origin& input : inputs_)
      segments = common_spans(segments, input.replay->segments_at(joined.rate));
  }

  [[nodiscard]] std::unique_ptr<Replay::Player> open(const Spans& spans, double margin_limit_s,
                                                     Stream& stream, Consumer& next) const override {
    return std::make_unique<MergingPlayer>(inputs_, format.signal, spans, margin_limit_s, stream, next);
  }

 private:
  std::vector<Origin> inputs_;
};

}  // namespace

Origin merged_origin(const std::vector<Origin>& inputs, const Signal& joined) {
  Origin merged{.is_watched = std::ranges::all_of(inputs, &Origin::is_watched),
                .is_watched_for_files = std::ranges::all_of(inputs, &Origin::is_watched_for_files)};
  for (const Origin& input : inputs) {
    merged.latency_s = std::max(merged.latency_s, input.latency_s);
    merged.settling_s = std::max(merged.settling_s, input.settling_s);
    merged.changes += input.changes;
    merged.bridge_s = input.bridge_s;
  }
  // The frames and the timestamps are those of the first input.
  merged.timing = inputs.front().timing;
  merged.source_rate = inputs.front().source_rate;
  if (std::ranges::all_of(inputs, [](const Origin& input) { return input.replay != nullptr; }))
    merged.replay = std::make_shared<Replay>(std::make_shared<MergedSource>(inputs, joined, merged));
  return merged;
}

}  // namespace dsp
