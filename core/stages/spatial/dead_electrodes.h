// Follows the times at which electrodes carry no signal: they are flat, or not finite for longer than a loss
// that is bridged.
#pragma once

#include <map>

#include "core/engine/op.h"
#include "core/stages/base/outages.h"

namespace dsp {

class DeadElectrodes {
 public:
  /// The context must outlive it.
  explicit DeadElectrodes(const OpContext& context) : context_(context) {}

  /// Whether it tells of an electrode that is not finite for long enough to count as dead.
  static bool is_long_loss(const Fault& fault) {
    return fault.is_made_up() && fault.is_certain && fault.channel != Fault::all_channels &&
           fault.last_s - fault.first_s > usual_bridge_s + 1e-9;
  }

  /// The electrodes that have a long loss at that time.
  [[nodiscard]] OutageList lost_at(double time_s) const {
    OutageList list;
    for (const Fault& loss : context_.losses->list()) {
      if (is_long_loss(loss) && loss.first_s <= time_s && time_s < loss.last_s)
        list.push_back({loss.channel, Fault::Kind::swing});
    }
    std::ranges::sort(list);
    return list;
  }

  void follow(const Fault& fault) {
    if (fault.kind == Fault::Kind::restart) reset();
    if (fault.kind == Fault::Kind::flat_begins || fault.kind == Fault::Kind::still_flat) {
      // Without a reminder the stretch runs out, since its end may have been dropped on the way.
      flat_.try_emplace(fault.channel, fault).first->second.last_s = fault.last_s + 2 * Fault::reminder_s;
    } else if (const auto flat = flat_.find(fault.channel);
               flat != flat_.end() && fault.kind == Fault::Kind::flat_ends) {
      ended_.emplace_back(flat->second).last_s = fault.last_s;
      flat_.erase(flat);
    }
  }

  /// The stretches that reach into the block, as outages, with the time for which the filters upstream ring.
  /// Blocks come in order.
  std::vector<Fault> outages_in(const Block& block) {
    const Rate rate = context_.input.rate;
    const Ringing ringing(context_.origin->latency_s, context_.origin->settling_s);
    const double first_s = rate.seconds(block.first_frame) - ringing.after_s,
                 end_s = rate.seconds(block.end_frame()) + ringing.before_s;
    std::erase_if(flat_, [&](const auto& entry) { return entry.second.last_s < first_s; });
    std::erase_if(ended_, [&](const Fault& stretch) { return stretch.last_s < first_s; });
    std::vector<Fault> outages;
    const auto add = [&](const Fault& stretch, double until_s) {
      if (stretch.first_s < end_s && context_.input.table[stretch.channel].is_active())
        outages.push_back({Fault::Kind::swing, stretch.channel, stretch.first_s - ringing.before_s,
                           until_s + ringing.after_s});
    };
    for (const Fault& stretch : ended_) add(stretch, stretch.last_s);
    for (const auto& [channel, stretch] : flat_) add(stretch, std::min(stretch.last_s, end_s));
    for (const Fault& loss : context_.losses->list()) {
      if (is_long_loss(loss)) add(loss, loss.last_s);
    }
    return outages;
  }

  void reset() {
    flat_.clear();
    ended_.clear();
  }

 private:
  const OpContext& context_;
  /// The stretches whose end is not known, by channel.
  std::map<std::int32_t, Fault> flat_;
  std::vector<Fault> ended_;
};

}  // namespace dsp
