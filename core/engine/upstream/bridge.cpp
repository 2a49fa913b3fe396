#include "core/engine/upstream/bridge.h"

#include <fmt/format.h>

#include <cmath>

#include "core/device/transfers.h"

namespace dsp {

Bridge::Bridge(const OpContext& context)
    : stream_(context.stream),
      logger_(context.logger),
      last_frame_(stream_.device(), context.input.channels()),
      blocks_(stream_.device()) {
  for (const Channel& channel : context.input.table)
    is_digital_.push_back(channel.kind == ChannelKind::digital);
}

void Bridge::follow(const Block& block) { copy(stream_, block.last(1).samples, last_frame_); }

Block Bridge::span(std::int64_t first_frame, const Block& next) {
  const std::int64_t frames = next.first_frame - first_frame;
  frames_ += frames;
  if (++losses_ == 1) {
    logger_.warn_of_loss(
        fmt::format("{} frames are missing from frame {} on; such short losses are bridged with a straight "
                    "line, and counted",
                    frames, first_frame),
        true);
  }
  const std::vector<float> before = download(stream_, last_frame_),
                           after = download(stream_, next.first(1).samples);
  std::vector<float> line;
  line.reserve(frames * before.size());
  for (std::int64_t frame = 1; frame <= frames; ++frame) {
    const double part = static_cast<double>(frame) / static_cast<double>(frames + 1);
    for (std::size_t channel = 0; channel < before.size(); ++channel) {
      line.push_back(static_cast<float>(
          std::lerp(double{before[channel]}, double{after[channel]}, is_digital_[channel] ? 0 : part)));
    }
  }
  Block block{blocks_.take<float>(line.size()), before.size(), first_frame};
  write(stream_, line, block.samples);
  return block;
}

void Bridge::report() {
  const std::int64_t losses = std::exchange(losses_, 0), frames = std::exchange(frames_, 0);
  if (losses > 1)
    logger_.warn_of_loss(fmt::format("{} short losses of {} frames in all were bridged", losses, frames),
                         true);
}

}  // namespace dsp
