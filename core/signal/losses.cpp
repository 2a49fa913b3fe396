#include "core/signal/losses.h"

#include <algorithm>
#include <cmath>

#include "core/signal/joined_spans.h"

namespace dsp {
namespace {

/// More than the rounding of a time, and less than a frame.
constexpr double loss_slack_s = 1e-7;

}  // namespace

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
  const bool is_blind = fault.kind == Fault::Kind::blind;
  if (!(fault.is_made_up() || is_blind) || !fault.is_certain) return;
  join_span(tracks_[{fault.channel, is_blind}], fault, &Fault::first_s, &Fault::last_s, loss_slack_s);
}

void Losses::forget_before(double time_s) {
  for (auto& [key, track] : tracks_) {
    while (!track.empty() && track.front().last_s < time_s) track.pop_front();
  }
  std::erase_if(tracks_, [](const auto& entry) { return entry.second.empty(); });
}

std::size_t Losses::size() const {
  std::size_t count = 0;
  for (const auto& [key, track] : tracks_) count += track.size();
  return count;
}

std::vector<Fault> Losses::list(double first_s, double last_s) const {
  std::vector<Fault> all;
  for (const auto& [key, track] : tracks_) {
    const auto first = std::ranges::lower_bound(track, first_s, {}, &Fault::last_s);
    all.insert(all.end(), first, std::ranges::upper_bound(first, track.end(), last_s, {}, &Fault::first_s));
  }
  std::ranges::stable_sort(all, {}, &Fault::first_s);
  return all;
}

bool Losses::includes(std::int32_t channel, double time_s) const {
  const std::array<Track, 4> keys{
      {{Fault::all_channels, false}, {Fault::all_channels, true}, {channel, false}, {channel, true}}};
  return std::ranges::any_of(keys, [&](Track key) {
    const auto track = tracks_.find(key);
    if (track == tracks_.end()) return false;
    const auto loss = std::ranges::upper_bound(track->second, time_s + loss_slack_s, {}, &Fault::last_s);
    return loss != track->second.end() && loss->first_s <= time_s + loss_slack_s;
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
