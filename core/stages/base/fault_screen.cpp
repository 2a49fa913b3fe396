#include "core/stages/base/fault_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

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
    if (fault.kind == Fault::Kind::dead) continue;
    if (fault.kind == Fault::Kind::spoiled) {
      if (!fault.is_certain && !expects_noise_) continue;
      outages_.add({Fault::Kind::swing, fault.channel, fault.first_s, fault.last_s});
      note_for_report({fault.kind, fault.channel, fault.first_s, fault.first_s});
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

void FaultScreen::note_for_report(const Fault& fault) {
  is_unreported_.resize(context_.input.channels());
  is_unreported_[fault.channel] = true;
  if (!first_unreported_) first_unreported_ = fault;
}

void FaultScreen::reset() {
  tracks_.clear();
  ringing_.clear();
  outages_.reset();
}

std::int64_t FaultScreen::spread_frames() const { return context_.input.rate.frames(spread_s); }

std::int64_t FaultScreen::hold_frames() const {
  return spread_frames() + context_.input.rate.frames(ringing().before_s) + fault_detection_frames;
}

FaultScreen::State FaultScreen::state_of(const Event& event) const {
  if (outages_.includes(event.channel, event.frame)) return State::muted;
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
  if (state == State::in_crosstalk &&
      outages_.swing_begins(event.frame, last + context_.input.rate.frames(ringing().before_s)))
    return true;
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

Faults FaultScreen::blind_within(FrameSpan span) const {
  const Rate rate = context_.input.rate;
  Faults blind{context_.input.channels()};
  const auto add = [&](std::int32_t channel, std::int64_t first, std::int64_t end) {
    const FrameSpan part{std::max(first, span.first), std::min(end, span.end)};
    if (part.first < part.end)
      blind.list.push_back({Fault::Kind::blind, channel, rate.seconds(part.first), rate.seconds(part.end)});
  };
  for (const auto& [channel, track] : tracks_) {
    std::int64_t dead_since = track.starts_dead ? span.first : span.end;
    for (const Edge& edge : track.edges) {
      if (edge.first >= span.end) break;
      if (edge.rings && edge.kind != Fault::Kind::crosstalk) add(channel, edge.first, edge.last + 1);
      if (edge.is_of_flat())
        add(channel, std::exchange(dead_since, dies_at(edge) ? edge.last + 1 : span.end), edge.first);
    }
    add(channel, dead_since, span.end);
  }
  outages_.for_each([&](std::int32_t channel, FrameSpan outage) {
    add(channel, outage.first - rate.frames(ringing().before_s), outage.end + rate.frames(ringing().after_s));
  });
  return blind;
}

Faults FaultScreen::sift(Events& events, const Events& later) {
  if (tracks_.empty() && ringing_.empty() && outages_.empty()) return {};
  Faults blind = blind_within({events.first_frame, events.end_frame});
  const std::int64_t spread = spread_frames();
  const auto rings = [&](const Event& event) { return state_of(event) == State::ringing; };
  std::ranges::copy_if(events.records, std::back_inserter(ringing_), rings);
  const std::size_t own = ringing_.size();
  std::copy_if(later.records.begin(),
               std::ranges::lower_bound(later.records, events.end_frame + spread, {}, &Event::frame),
               std::back_inserter(ringing_), rings);
  events.erase_if([&](const Event& event) {
    const State state = state_of(event);
    return state >= State::muted || is_echo(event, state);
  });

  ringing_.resize(own);
  outages_.forget_before(events.end_frame - context_.input.rate.frames(Fault::longest_ringing_s));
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
  ChannelsUntil mutes{{}, present.until};
  for (const Outage& outage : present.list) mutes.channels.push_back(outage.channel);
  for (const auto& [channel, track] : tracks_) {
    bool is_muted = track.starts_flat;
    std::int64_t until = INT64_MAX;
    for (const Edge& edge : track.edges) {
      // A file's faults all come at its start, so the list may be long.
      if (const std::int64_t reach = edge.first / mute_frames * mute_frames;
          reach > frame + mute_horizon_frames) {
        until = std::min(until, reach);
        break;
      }
      if (!edge.is_of_flat()) continue;
      const bool begins = edge.kind == Fault::Kind::flat_begins;
      const std::int64_t change =
          (begins ? edge.last + lag + mute_frames : edge.first) / mute_frames * mute_frames;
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
  context_.logger.warn(
      fmt::format("{} channels jumped or were flat or saturated at some time, and gave no events then; the "
                  "first was {} at {:.3f} s",
                  std::ranges::count(std::exchange(is_unreported_, {}), true),
                  context_.input.table[first->channel].name, std::max(first->last_s, 0.0)));
}

}  // namespace dsp
