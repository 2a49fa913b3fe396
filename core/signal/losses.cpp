#include "core/signal/losses.h"

#include <algorithm>
#include <cmath>

namespace dsp {

FrameSpan frames_of(const Fault& loss, Rate rate) {
  const auto first_from = [&](double time_s) { return rate.frames(time_s + 0.499 / rate.hz()); };
  return {first_from(loss.first_s), first_from(loss.last_s)};
}

Fault loss_of(FrameSpan frames, std::optional<std::int32_t> channel, bool is_blind, Rate rate) {
  const Fault::Kind made_up = channel ? Fault::Kind::held : Fault::Kind::bridged;
  return {is_blind ? Fault::Kind::blind : made_up, channel.value_or(Fault::all_channels),
          rate.seconds(frames.first), rate.seconds(frames.end)};
}

void Losses::add(const Fault& fault) {
  if (takes(fault)) FaultSpans::add(fault);
}

bool Losses::includes(std::int32_t channel, double time_s) const {
  using enum Fault::Kind;
  const std::array<Track, 4> keys{
      {{Fault::all_channels, bridged}, {Fault::all_channels, blind}, {channel, bridged}, {channel, blind}}};
  return std::ranges::any_of(keys, [&](Track key) {
    const auto track = tracks_.find(key);
    if (track == tracks_.end()) return false;
    const auto loss = std::ranges::upper_bound(track->second, time_s + slack_s, {}, &Fault::last_s);
    return loss != track->second.end() && loss->first_s <= time_s + slack_s;
  });
}

Spans Losses::within(FrameSpan span, Rate rate, bool on_any) const {
  Spans found;
  for (const auto& [key, track] : tracks_) {
    if (key.channel != Fault::all_channels && !on_any) break;
    for (auto loss = std::ranges::lower_bound(track, rate.seconds(span.first), {}, &Fault::last_s);
         loss != track.end() && loss->first_s < rate.seconds(span.end); ++loss) {
      const FrameSpan frames = frames_of(*loss, rate);
      found.push_back({std::max(frames.first, span.first), std::min(frames.end, span.end)});
    }
  }
  std::ranges::sort(found, {}, &FrameSpan::first);
  Spans joined;
  for (const FrameSpan one : found) append_span(joined, one);
  return joined;
}

std::vector<Block> Losses::sound_parts(const Block& block, Rate rate) const {
  const FrameSpan whole{block.first_frame, block.end_frame()};
  std::vector<Block> parts;
  for (const auto& [first, end] : spans_without(whole, within(whole, rate)))
    parts.push_back(block.part(first - block.first_frame, end - first));
  return parts;
}

}  // namespace dsp
