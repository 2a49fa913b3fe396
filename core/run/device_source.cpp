#include "core/run/device_source.h"

#include <algorithm>

#include "core/engine/upstream/replay.h"

namespace dsp {
namespace {

class DeviceSource final : public Source {
 public:
  DeviceSource(Bytes samples, const StreamFormat& format, const SourceContext& context)
      : samples_(std::move(samples)),
        frame_bytes_(format.frame_bytes()),
        rest_{0, static_cast<std::int64_t>(samples_.size() / frame_bytes_)} {
    traits_ = {format.signal, format.format, rest_, context.block_frames_for(format.signal), rest_.end};
  }

  std::optional<Chunk> next(const std::stop_token& /*stop*/) override {
    const std::int64_t first = rest_.first, frames = std::min(traits_.block_frames, waiting_frames());
    if (frames <= 0) return std::nullopt;
    skip(frames);
    return Chunk{samples_.view(first * frame_bytes_, frames * frame_bytes_), first, first + frames};
  }
  [[nodiscard]] std::int64_t waiting_frames() override { return rest_.end - rest_.first; }
  void skip(std::int64_t frames) override { rest_.first += frames; }
  void seek(FrameSpan frames) override { rest_ = frames; }

 private:
  Bytes samples_;
  std::size_t frame_bytes_;
  FrameSpan rest_;
};

class DevicePlayer final : public Replay::Player {
 public:
  DevicePlayer(DeviceSource source, Spans spans, Consumer& next)
      : source_(std::move(source)), spans_(std::move(spans)), next_(next) {
    source_.seek({});
  }

  bool advance() override {
    while (source_.waiting_frames() == 0 && begun_ < spans_.size()) source_.seek(spans_[begun_++]);
    std::optional<Source::Chunk> chunk = source_.next({});
    if (chunk) next_.push({.first_frame = chunk->first_frame, .bytes = std::move(chunk->bytes)});
    return chunk.has_value();
  }

 private:
  DeviceSource source_;
  Spans spans_;
  Consumer& next_;
  std::size_t begun_ = 0;
};

class DeviceReplay final : public Replay::Source {
 public:
  DeviceReplay(const DeviceSource& source, const StreamFormat& stored) : source_(source) {
    format = stored;
    if (source.traits().recorded_frames > 0) segments = {source.traits().frames};
  }

  [[nodiscard]] std::unique_ptr<Replay::Player> open(const Spans& spans, double /*margin_limit_s*/,
                                                     Stream& /*stream*/, Consumer& next) const override {
    return std::make_unique<DevicePlayer>(source_, spans, next);
  }

 private:
  DeviceSource source_;
};

}  // namespace

OpenedSource open_device_samples(const Bytes& samples, const StreamFormat& format,
                                 const SourceContext& context) {
  const DeviceSource source(samples, format, context);
  return {.source = std::make_unique<DeviceSource>(source),
          .replay = std::make_shared<Replay>(std::make_shared<DeviceReplay>(source, format))};
}

}  // namespace dsp
