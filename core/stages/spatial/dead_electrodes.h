// Follows the times at which electrodes carry no signal: they are flat, swing, or are not finite for longer
// than a loss that is bridged. Those times include all the ringing of the filters upstream, which for LFP may
// last for seconds.
#pragma once

#include <map>
#include <set>

#include "core/engine/op.h"
#include "core/stages/base/outages.h"

namespace dsp {

class DeadElectrodes {
 public:
  /// The context must outlive it.
  explicit DeadElectrodes(const OpContext& context)
      : context_(context), electrodes_(std::ranges::count_if(context.input.table, &Channel::is_active)) {}

  /// Whether it tells of an electrode that is not finite for long enough to count as dead.
  static bool is_long_loss(const Fault& fault) {
    return fault.is_made_up() && fault.is_certain && fault.channel != Fault::all_channels &&
           fault.last_s - fault.first_s > usual_bridge_s + 1e-9;
  }

  void follow(const Fault& fault) {
    using enum Fault::Kind;
    if (fault.kind == restart) reset();
    if (fault.kind == swing) lost_.add({held, fault.channel, fault.first_s, fault.last_s});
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

  /// The outages within the block. Blocks come in order.
  std::vector<Fault> outages_in(const Block& block) {
    const Rate rate = context_.input.rate;
    const double first_s = rate.seconds(block.first_frame), end_s = rate.seconds(block.end_frame()),
                 after_s = context_.origin->settling_s,
                 before_s = std::min(context_.origin->latency_s, after_s);
    start_s_ = std::min(start_s_, first_s);
    // A stretch spoils its edges and their ringing too. Between those, the channel is still.
    Outages spoiled(rate), certain(rate), still(rate);
    for (const Stretch& stretch : stretches_from(first_s - after_s)) {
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
    const auto leave_out = [&](const Block& part, const OutageList& list) {
      for (const Outage& outage : list)
        outages.push_back(
            {outage.kind, outage.channel, rate.seconds(part.first_frame), rate.seconds(part.end_frame())});
    };
    // All are flat at once in a simulation without noise too. There, only those that stay still while the
    // others move are dead.
    const auto leave_out_unless_all = [&](const Block& part, const OutageList& list) {
      if (list.size() < electrodes_) leave_out(part, list);
    };
    spoiled.for_each_part(block, [&](const Block& part, const OutageList& list) {
      if (list.size() < electrodes_) return leave_out(part, list);
      certain.for_each_part(part, [&](const Block& piece, const OutageList& certainly_dead) {
        if (2 * certainly_dead.size() > electrodes_) return leave_out(piece, list);
        still.for_each_part(piece, leave_out_unless_all);
      });
    });
    return outages;
  }

  void reset() {
    flat_.clear();
    ended_.clear();
    lost_.clear();
    have_noise_.clear();
    start_s_ = HUGE_VAL;
  }

 private:
  /// It lies between these times.
  struct Edge {
    double first_s = -HUGE_VAL, last_s = -HUGE_VAL;
  };
  struct Stretch {
    std::int32_t channel;
    /// Whether a signal without noise cannot explain it.
    bool is_certain;
    Edge begins, ends;
  };

  /// Those of usable electrodes that last until that time. The earlier ones are forgotten.
  std::vector<Stretch> stretches_from(double time_s) {
    for (const Fault& loss : context_.losses->list()) {
      if (is_long_loss(loss)) lost_.add(loss);
    }
    lost_.forget_before(time_s);
    std::erase_if(flat_, [&](const auto& entry) { return entry.second.ends.last_s < time_s; });
    std::erase_if(ended_, [&](const Stretch& stretch) { return stretch.ends.last_s < time_s; });
    std::vector<Stretch> all = ended_;
    for (const auto& [channel, stretch] : flat_) all.push_back(stretch);
    for (const Fault& loss : lost_.list())
      all.push_back({loss.channel, true, {loss.first_s, loss.first_s}, {loss.last_s, loss.last_s}});
    std::erase_if(all,
                  [&](const Stretch& stretch) { return !context_.input.table[stretch.channel].is_active(); });
    return all;
  }

  const OpContext& context_;
  std::size_t electrodes_;
  /// The flat stretches whose end is not known, by channel, and the others.
  std::map<std::int32_t, Stretch> flat_;
  std::vector<Stretch> ended_;
  /// The times of swings and of long losses.
  Losses lost_;
  /// The channels that have had a certain flat stretch, so that their later ones are certain too.
  std::set<std::int32_t> have_noise_;
  /// The time of the first frame.
  double start_s_ = HUGE_VAL;
};

}  // namespace dsp
