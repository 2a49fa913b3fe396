#include "core/stages/base/dead_electrodes.h"

#include <algorithm>

#include "core/stages/base/fault_screen.h"

namespace dsp {

DeadElectrodes::DeadElectrodes(const Signal& signal)
    : rate_(signal.rate), electrodes_(std::ranges::count_if(signal.table, &Channel::is_active)) {
  for (const Channel& channel : signal.table) is_electrode_.push_back(channel.is_active());
}

bool DeadElectrodes::is_long_loss(const Fault& fault) {
  return fault.is_made_up() && fault.is_certain && fault.channel != Fault::all_channels &&
         fault.last_s - fault.first_s > usual_bridge_s + 1e-9;
}

std::int64_t DeadElectrodes::wait_frames(const Origin& origin) const {
  const double source_hz = origin.source_rate.value_or(rate_).hz();
  return rate_.frames(std::max(fault_detection_frames / source_hz, 2 * usual_bridge_s)) + 1;
}

void DeadElectrodes::follow(const Fault& fault) {
  using enum Fault::Kind;
  if (fault.kind == restart) reset();
  if (fault.kind == swing || fault.kind == spoiled || fault.kind == dead)
    lost_.add({dead, fault.channel, fault.first_s, fault.last_s});
  if (fault.kind != flat_begins && fault.kind != still_flat && fault.kind != flat_ends) return;
  if (fault.is_certain) have_noise_.insert(fault.channel);
  // Without its beginning, as after a long loss of all channels, it covers all frames that still wait.
  Stretch fresh{fault.channel, have_noise_.contains(fault.channel)};
  if (fault.kind == flat_begins) fresh.begins = {fault.first_s, fault.last_s};
  Stretch& stretch = flat_.try_emplace(fault.channel, fresh).first->second;
  if (fault.kind == flat_ends) {
    ended_.emplace_back(stretch).ends = {fault.first_s, fault.last_s};
    flat_.erase(fault.channel);
  } else {
    // Without a reminder the stretch runs out, since its end may have been dropped on the way.
    stretch.ends.first_s = stretch.ends.last_s = fault.last_s + 2 * Fault::reminder_s;
  }
}

std::vector<Fault> DeadElectrodes::outages_in(FrameSpan frames, const Origin& origin,
                                              const FaultSpans& losses) {
  const double first_s = rate_.seconds(frames.first), end_s = rate_.seconds(frames.end),
               after_s = origin.settling_s, before_s = std::min(origin.latency_s, after_s);
  start_s_ = std::min(start_s_, first_s);
  // A stretch spoils its edges and their ringing too. Between those, the channel is still.
  Outages spoiled(rate_), certain(rate_), still(rate_);
  for (const Stretch& stretch : stretches_within(first_s - after_s, end_s + before_s, losses)) {
    const auto add = [&](Outages& outages, double from_s, double until_s) {
      const Fault outage{Fault::Kind::swing, stretch.channel, std::max(from_s, first_s),
                         std::min(until_s, end_s)};
      if (outage.first_s < outage.last_s) outages.add(outage);
    };
    add(spoiled, stretch.begins.first_s - before_s, stretch.ends.last_s + after_s);
    if (stretch.is_certain) add(certain, stretch.begins.first_s - before_s, stretch.ends.last_s + after_s);
    add(still, stretch.begins.first_s <= start_s_ ? start_s_ : stretch.begins.last_s + after_s,
        stretch.ends.first_s - before_s);
  }

  std::vector<Fault> outages;
  const auto leave_out = [&](FrameSpan part, const OutageList& list) {
    for (const Outage& outage : list)
      outages.push_back({outage.kind, outage.channel, rate_.seconds(part.first), rate_.seconds(part.end)});
  };
  // All are flat at once in a simulation without noise too. There, only those that stay still while the
  // others move are dead.
  const auto leave_out_unless_all = [&](FrameSpan part, const OutageList& list) {
    if (list.size() < electrodes_) leave_out(part, list);
  };
  spoiled.for_each_part(frames, [&](FrameSpan part, const OutageList& list) {
    if (list.size() < electrodes_) return leave_out(part, list);
    certain.for_each_part(part, [&](FrameSpan piece, const OutageList& certainly_dead) {
      if (2 * certainly_dead.size() > electrodes_) return leave_out(piece, list);
      still.for_each_part(piece, leave_out_unless_all);
    });
  });
  return outages;
}

void DeadElectrodes::reset() {
  flat_.clear();
  ended_.clear();
  lost_.clear();
  have_noise_.clear();
  start_s_ = HUGE_VAL;
}

std::vector<DeadElectrodes::Stretch> DeadElectrodes::stretches_within(double first_s, double last_s,
                                                                      const FaultSpans& losses) {
  for (const Fault& loss : losses.list(first_s, last_s)) {
    if (is_long_loss(loss)) lost_.add({Fault::Kind::dead, loss.channel, loss.first_s, loss.last_s});
  }
  lost_.forget_before(first_s);
  std::erase_if(flat_, [&](const auto& entry) { return entry.second.ends.last_s < first_s; });
  std::erase_if(ended_, [&](const Stretch& stretch) { return stretch.ends.last_s < first_s; });
  std::vector<Stretch> all = ended_;
  for (const auto& [channel, stretch] : flat_) all.push_back(stretch);
  for (const Fault& loss : lost_.list(first_s, last_s))
    all.push_back({loss.channel, true, {loss.first_s, loss.first_s}, {loss.last_s, loss.last_s}});
  std::erase_if(all, [&](const Stretch& stretch) { return !is_electrode_[stretch.channel]; });
  return all;
}

}  // namespace dsp
