#include "core/stages/base/fault_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/signal/joined_spans.h"

namespace dsp {
namespace {

/// The half period of a spike band's ringing.
constexpr double spread_s = 0.0025;
/// If this many channels ring at once, so may all others.
constexpr std::size_t shared_ringing_channels = 3;
/// Mutes change at multiples of this, so that a channel that is often flat splits few blocks.
constexpr std::int64_t mute_frames = 256;
/// Changes of mutes are looked for this far ahead.
constexpr std::int64_t mute_horizon_frames = 1 << 16;

}  // namespace

void FaultScreen::Track::add(const Edge& edge) {
  if (edge.is_of_flat()) ends_flat = edge.kind == Fault::Kind::flat_begins;
  if (!edges.empty() && !edge.is_of_flat() && edges.back().kind == edge.kind &&
      edges.back().rings == edge.rings && edges.back().first <= edge.first &&
      edge.first <= edges.back().last) {
    edges.back().last = std::max(edges.back().last, edge.last);
  } else {
    edges.insert(std::ranges::upper_bound(edges, edge.first, {}, &Edge::first), edge);
  }
}

void FaultScreen::update(std::int64_t first_frame) {
  const Rate rate = context_.input.rate;
  for (const Fault& fault : std::exchange(*context_.faults, {})) {
    if (fault.kind == Fault::Kind::restart) {
      reset();
      continue;
    }
    if (fault.is_of_outage()) {
      if (fault.is_certain || expects_noise_) outages_.add(fault);
      continue;
    }
    if (!fault.is_edge() && fault.kind != Fault::Kind::still_flat) {
      add_span(fault);
      continue;
    }
    Track& track = tracks_[fault.channel];
    if (fault.kind == Fault::Kind::still_flat) {
      const std::int64_t frame = rate.frames(fault.last_s);
      if (!track.ends_flat) track.add({Fault::Kind::flat_begins, frame, frame, false});
      track.expiry = frame + rate.frames(2 * Fault::reminder_s);
      continue;
    }
    const Ringing around = fault.kind == Fault::Kind::step ? Ringing(0, 0) : ringing();
    const Edge edge{fault.kind, rate.frames(fault.first_s - around.before_s),
                    rate.frames(fault.last_s + around.after_s), fault.is_certain || expects_noise_};
    track.add(edge);
    if (edge.kind == Fault::Kind::flat_begins) track.expiry = INT64_MAX;
    const bool is_own = edge.is_of_flat() || edge.kind == Fault::Kind::disturbance;
    if (fault.channel != Fault::all_channels && edge.rings && is_own) note_for_report(fault);
  }
  for (auto& [channel, track] : tracks_) {
    if (track.ends_flat && track.expiry < first_frame)
      track.add({Fault::Kind::flat_ends, first_frame, first_frame, false});
  }
}

void FaultScreen::add_span(const Fault& fault) {
  if (fault.kind != Fault::Kind::flat && fault.kind != Fault::Kind::spoiled) return;
  if (fault.is_certain || expects_noise_) {
    outages_.add({Fault::Kind::swing, fault.channel, fault.first_s, fault.last_s});
    note_for_report({fault.kind, fault.channel, fault.first_s, fault.first_s});
  } else if (fault.kind == Fault::Kind::flat) {
    const double first_s = fault.first_s + ringing().after_s, last_s = fault.last_s - ringing().before_s;
    if (first_s < last_s) quiet_.add({Fault::Kind::swing, fault.channel, first_s, last_s});
  }
}

void FaultScreen::note_for_report(const Fault& fault) {
  is_unreported_.resize(context_.input.channels());
  is_unreported_[fault.channel] = true;
  if (!first_unreported_) first_unreported_ = fault;
}

void FaultScreen::reset() {
  tracks_.clear();
  ringing_.clear();
  outages_.reset();
  quiet_.reset();
}

std::int64_t FaultScreen::spread_frames() const { return context_.input.rate.frames(spread_s); }

std::int64_t FaultScreen::hold_frames() const {
  return spread_frames() + context_.input.rate.frames(ringing().before_s) + fault_detection_frames;
}

FaultScreen::State FaultScreen::state_of(const Event& event) const {
  if (outages_.includes(event.channel, event.frame) || quiet_.includes(event.channel, event.frame))
    return State::muted;
  State state = State::sound;
  for (const std::int32_t channel : {Fault::all_channels, event.channel}) {
    const auto track = tracks_.find(channel);
    if (track == tracks_.end()) continue;
    bool is_flat = track->second.starts_flat;
    for (const Edge& edge : track->second.edges) {
      if (edge.first > event.frame) break;
      if (edge.rings && event.frame <= edge.last) {
        if (edge.kind != Fault::Kind::crosstalk) return State::ringing;
        state = std::max(state, State::in_crosstalk);
      }
      if (edge.is_of_flat()) is_flat = edge.kind == Fault::Kind::flat_begins && event.frame > edge.last;
    }
    if (is_flat) state = State::muted;
  }
  const Rate rate = context_.input.rate;
  const bool is_near_outage = outages_.overlaps(event.channel, event.frame - rate.frames(ringing().after_s),
                                                event.frame + rate.frames(ringing().before_s));
  return is_near_outage ? State::muted : state;
}

bool FaultScreen::is_echo(const Event& event, State state) const {
  const std::int64_t first = event.frame - spread_frames(), last = event.frame + spread_frames();
  // A channel that is about to swing may give no cause: its peak is muted, or its threshold is high already.
  if (state == State::in_crosstalk && !before_swings({event.frame, event.frame + 1}).empty()) return true;
  const std::ranges::subrange near(std::ranges::lower_bound(ringing_, first, {}, &Event::frame),
                                   std::ranges::upper_bound(ringing_, last, {}, &Event::frame));
  const auto is_larger = [&](const Event& cause) {
    return std::abs(cause.amplitude) >= 0.8F * std::abs(event.amplitude);
  };
  if (std::ranges::none_of(near, is_larger)) return false;
  if (state == State::in_crosstalk) return true;
  std::set<std::int32_t> channels;
  for (const Event& cause : near) channels.insert(cause.channel);
  return channels.size() >= shared_ringing_channels;
}

Spans FaultScreen::before_swings(FrameSpan span) const {
  const std::int64_t reach = spread_frames() + context_.input.rate.frames(ringing().before_s);
  Spans frames;
  outages_.for_each({span.first - 1, span.end + reach}, [&](Outage outage, FrameSpan swing) {
    if (outage.kind == Fault::Kind::swing && swing.first >= span.first)
      join_span(frames, FrameSpan{swing.first - reach, swing.first + 1}, &FrameSpan::first, &FrameSpan::end);
  });
  return frames;
}

Spans FaultScreen::shared_ringing() const {
  const std::int64_t spread = spread_frames();
  Spans frames;
  for (auto first = ringing_.begin(); first != ringing_.end(); ++first) {
    std::set<std::int32_t> channels;
    for (auto last = first; last != ringing_.end() && last->frame <= first->frame + 2 * spread; ++last) {
      channels.insert(last->channel);
      if (channels.size() < shared_ringing_channels) continue;
      append_span(frames, {last->frame - spread, first->frame + spread + 1});
      break;
    }
  }
  return frames;
}

Faults FaultScreen::blind_within(FrameSpan span) const {
  const Rate rate = context_.input.rate;
  Faults blind{context_.input.channels()};
  const auto add = [&](std::int32_t channel, std::int64_t first, std::int64_t end) {
    const FrameSpan part{std::max(first, span.first), std::min(end, span.end)};
    if (part.first < part.end)
      blind.list.push_back({Fault::Kind::blind, channel, rate.seconds(part.first), rate.seconds(part.end)});
  };
  for (const FrameSpan shared : shared_ringing()) add(Fault::all_channels, shared.first, shared.end);
  Spans near_causes = before_swings(span);
  for (const Event& cause : ringing_) {
    join_span(near_causes, FrameSpan{cause.frame - spread_frames(), cause.frame + spread_frames() + 1},
              &FrameSpan::first, &FrameSpan::end);
  }
  for (const auto& [channel, track] : tracks_) {
    std::int64_t dead_since = track.starts_dead ? span.first : span.end;
    for (const Edge& edge : track.edges) {
      if (edge.first >= span.end) break;
      if (edge.rings) {
        const Spans whole{{edge.first, edge.last + 1}};
        for (const FrameSpan part :
             edge.kind == Fault::Kind::crosstalk ? common_spans(near_causes, whole) : whole)
          add(channel, part.first, part.end);
      }
      if (edge.is_of_flat())
        add(channel, std::exchange(dead_since, dies_at(edge) ? edge.last + 1 : span.end), edge.first);
    }
    add(channel, dead_since, span.end);
  }
  const std::int64_t before = rate.frames(ringing().before_s), after = rate.frames(ringing().after_s);
  outages_.for_each({span.first - after, span.end + before}, [&](Outage outage, FrameSpan frames) {
    add(outage.channel, frames.first - before, frames.end + after);
  });
  return blind;
}

Faults FaultScreen::sift(Events& events, const Events& later) {
  if (tracks_.empty() && ringing_.empty() && outages_.empty() && quiet_.empty()) return {};
  const std::int64_t spread = spread_frames();
  const auto rings = [&](const Event& event) { return state_of(event) == State::ringing; };
  std::ranges::copy_if(events.records, std::back_inserter(ringing_), rings);
  const std::size_t own = ringing_.size();
  std::copy_if(later.records.begin(),
               std::ranges::lower_bound(later.records, events.end_frame + spread, {}, &Event::frame),
               std::back_inserter(ringing_), rings);
  Faults blind = blind_within({events.first_frame, events.end_frame});
  events.erase_if([&](const Event& event) {
    const State state = state_of(event);
    return state >= State::muted || is_echo(event, state);
  });

  ringing_.resize(own);
  outages_.forget_before(events.end_frame - context_.input.rate.frames(Fault::longest_ringing_s));
  quiet_.forget_before(events.end_frame);
  while (!ringing_.empty() && ringing_.front().frame < events.end_frame - spread) ringing_.pop_front();
  for (auto& [channel, track] : tracks_) {
    for (; !track.edges.empty() && track.edges.front().last < events.end_frame - spread;
         track.edges.pop_front()) {
      const Edge& edge = track.edges.front();
      if (!edge.is_of_flat()) continue;
      track.starts_flat = edge.kind == Fault::Kind::flat_begins;
      track.starts_dead = dies_at(edge);
    }
  }
  std::erase_if(tracks_,
                [](const auto& entry) { return !entry.second.starts_flat && entry.second.edges.empty(); });
  return blind;
}

ChannelsUntil FaultScreen::mutes_at(std::int64_t frame, std::int64_t lag) const {
  const Outages::Present present = outages_.at(frame);
  ChannelsUntil mutes{{},
                      quiet_.empty() ? present.until : std::min(present.until, frame + mute_horizon_frames)};
  for (const Outage& outage : present.list) mutes.channels.push_back(outage.channel);
  const auto rounded = [](std::int64_t change) { return change / mute_frames * mute_frames; };
  quiet_.for_each({frame, frame + mute_horizon_frames}, [&](Outage outage, FrameSpan flat) {
    const std::int64_t first = rounded(flat.first + lag + mute_frames), end = rounded(flat.end);
    if (end <= std::max(first, frame)) return;
    if (first <= frame) mutes.channels.push_back(outage.channel);
    mutes.until = std::min(mutes.until, first <= frame ? end : first);
  });
  for (const auto& [channel, track] : tracks_) {
    bool is_muted = track.starts_flat;
    std::int64_t until = INT64_MAX;
    for (const Edge& edge : track.edges) {
      // A file's faults all come at its start, so the list may be long.
      if (const std::int64_t reach = rounded(edge.first); reach > frame + mute_horizon_frames) {
        until = std::min(until, reach);
        break;
      }
      if (!edge.is_of_flat()) continue;
      const bool begins = edge.kind == Fault::Kind::flat_begins;
      const std::int64_t change = rounded(begins ? edge.last + lag + mute_frames : edge.first);
      if (change <= frame) is_muted = begins;
      if (change > frame) until = std::min(until, change);
      if (edge.first > frame + mute_frames) break;
    }
    if (is_muted) mutes.channels.push_back(channel);
    mutes.until = std::min(mutes.until, until);
  }
  std::ranges::sort(mutes.channels);
  mutes.channels.erase(std::ranges::unique(mutes.channels).begin(), mutes.channels.end());
  return mutes;
}

void FaultScreen::report() {
  const std::optional<Fault> first = std::exchange(first_unreported_, std::nullopt);
  if (!first) return;
  context_.logger.warn(fmt::format(
      "{} channels jumped or were flat or saturated at some time, and gave no events then; the "
      "first was {} at {:.3f} s",
      std::ranges::count(std::exchange(is_unreported_, {}), true), context_.input.table[first->channel].name,
      std::max(first->kind == Fault::Kind::disturbance ? first->first_s : first->last_s, 0.0)));
}

}  // namespace dsp
