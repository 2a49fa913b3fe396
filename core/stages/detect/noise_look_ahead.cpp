#include "core/stages/detect/noise_look_ahead.h"

#include <algorithm>
#include <cmath>

#include "core/device/transfers.h"

namespace dsp {

void NoiseLookAhead::fetch() {
  const Block all = tracker_.levels(),
              fresh = levels_.empty() ? all : all.after(levels_.back().end_frame() - all.first_frame);
  if (fresh.empty()) return;
  levels_.push_back({copies_.take<float>(fresh.samples.size()), fresh.channels, fresh.first_frame});
  copy(stream_, fresh.samples, levels_.back().samples);
}

std::int64_t NoiseLookAhead::known_until(std::size_t lag) const {
  if (levels_.size() <= lag) return INT64_MIN;
  const std::int64_t end_piece = levels_[levels_.size() - 1 - lag].end_frame() - NoiseTracker::lag_pieces;
  return end_piece * kernels::noise_piece - tracker_.position_of(0);
}

std::span<const float> NoiseLookAhead::row_of(std::int64_t piece) const {
  piece = std::min(piece, levels_.back().end_frame() - 1);
  const Block& rows = *std::ranges::upper_bound(levels_, piece, {}, &Block::end_frame);
  return rows.part(piece - rows.first_frame, 1).samples.on_host(Access::read);
}

void NoiseLookAhead::sift(Events& events, double threshold) {
  const auto piece_of = [&](std::int64_t frame) {
    return tracker_.position_of(frame) / kernels::noise_piece;
  };
  // Events come in order, so each piece's rows are looked up once.
  std::int64_t piece = -1;
  std::span<const float> now, later;
  events.erase_if([&](const Event& event) {
    if (std::exchange(piece, piece_of(event.frame)) != piece_of(event.frame)) {
      now = row_of(piece);
      later = row_of(piece + NoiseTracker::lag_pieces);
    }
    const float level = later[event.channel];
    return level > now[event.channel] && level < kernels::noise_silent &&
           std::abs(event.amplitude) < threshold * level;
  });
  while (levels_.size() > 1 && levels_.front().end_frame() <= piece_of(events.end_frame)) levels_.pop_front();
}

}  // namespace dsp
