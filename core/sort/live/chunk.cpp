#include "core/sort/live/chunk.h"

#include "core/base/interruption.h"
#include "core/base/quantiles.h"

namespace dsp::sorting {

bool Chunk::is_flat(std::size_t channels) const {
  constexpr std::int64_t step = 97;
  const std::span<const float> values = samples.on_host(Access::read);
  std::int64_t still = 0, moving = 0;
  for (std::int64_t frame = 1; frame < frames_in(spans); frame += step) {
    const auto row = values.subspan(frame * channels, channels);
    ++(std::ranges::equal(row, values.subspan((frame - 1) * channels, channels)) ? still : moving);
  }
  return still > moving;
}

std::vector<float> Chunk::levels(std::size_t channels) const {
  const std::span<const float> values = samples.on_host(Access::read);
  const std::int64_t frames = frames_in(spans);
  std::vector<std::vector<float>> sizes(channels);
  for (std::int64_t frame = 0; frame < frames; frame += frames / 700 + 1) {
    for (std::size_t channel = 0; channel < channels; ++channel)
      sizes[channel].push_back(std::abs(values[frame * channels + channel]));
  }
  std::vector<float> medians;
  for (std::vector<float>& one : sizes) {
    const std::size_t zeros = std::erase(one, 0.0F);
    medians.push_back(zeros >= one.size() ? 0 : upper_median(one));
  }
  return medians;
}

ChunkPlayer::ChunkPlayer(const Signal& signal)
    : sampler_{
          [this](std::size_t count, double each_s, Consumer& consumer) { play(count, each_s, consumer); },
          signal} {}

const Sampler& ChunkPlayer::load(std::span<const Chunk> chunks) {
  chunks_ = chunks;
  frames_ = 0;
  sampler_.lost.clear();
  for (const Chunk& chunk : chunks) {
    frames_ += frames_in(chunk.spans);
    chunk.lost.for_each({INT64_MIN, INT64_MAX},
                        [&](std::int32_t channel, FrameSpan span) { sampler_.lost.add(channel, span); });
  }
  sampler_.recorded_s = sampler_.signal.rate.seconds(frames_);
  return sampler_;
}

void ChunkPlayer::play(std::size_t count, double each_s, Consumer& consumer) const {
  // The pieces are counted in the frames that are held.
  Spans pieces;
  const auto shares = static_cast<std::int64_t>(count);
  for (std::int64_t share = 0; share < shares; ++share) {
    const std::int64_t first = share * frames_ / shares;
    append_span(pieces, {first, std::min(first + sampler_.signal.rate.frames(each_s),
                                         (share + 1) * frames_ / shares)});
  }
  consumer.configure({sampler_.signal});
  const std::size_t channels = sampler_.signal.channels();
  std::optional<std::int64_t> next;
  for (std::int64_t held = 0; const Chunk& chunk : chunks_) {
    const std::span<const float> samples = chunk.samples.on_host(Access::read);
    for (const std::int64_t chunk_first = held; const FrameSpan span : chunk.spans) {
      for (const FrameSpan part : common_spans(pieces, {{held, held + span.end - span.first}})) {
        check_interruption();
        const std::int64_t first_frame = span.first + part.first - held, frames = part.end - part.first;
        if (std::exchange(next, first_frame + frames).value_or(first_frame) != first_frame)
          consumer.end_segment(Ending::gap);
        consumer.push(
            {first_frame,
             {},
             std::as_bytes(samples.subspan((part.first - chunk_first) * channels, frames * channels))});
      }
      held += span.end - span.first;
    }
  }
}

}  // namespace dsp::sorting
