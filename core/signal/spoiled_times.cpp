#include "core/signal/spoiled_times.h"

#include <utility>

namespace dsp {

void SpoiledTimes::add_span(Fault::Kind kind, const Fault& like, double first_s, double last_s) {
  // Joined with the edges before a swing, these would seem to ring in the mixtures that leave the channel
  // out.
  const bool is_in_swing = kind == Fault::Kind::disturbance &&
                           swings_.covers({Fault::Kind::swing, like.channel, like.first_s, like.last_s});
  if (first_s <= last_s && !is_in_swing)
    found_.push_back({kind, like.channel, first_s, last_s, like.is_certain});
}

void SpoiledTimes::add(const Faults& faults, Ringing ringing) {
  using enum Fault::Kind;
  for (const Fault& fault : faults.list) {
    const double first_s = fault.first_s - ringing.before_s, last_s = fault.last_s + ringing.after_s;
    switch (fault.kind) {
      case restart:
        flat_.clear();
        swings_.clear();
        break;
      case flat_begins:
        flat_.try_emplace(fault.channel, Flat{.told_s = last_s, .is_certain = fault.is_certain})
            .first->second.expiry_s = HUGE_VAL;
        add_span(disturbance, fault, first_s, last_s);
        break;
      case still_flat:
        flat_.try_emplace(fault.channel, Flat{fault.last_s}).first->second.expiry_s =
            fault.last_s + 2 * Fault::reminder_s;
        break;
      case flat_ends:
        if (const auto ended = flat_.extract(fault.channel); ended && ended.mapped().told_s < first_s)
          found_.push_back({flat, fault.channel, ended.mapped().told_s, first_s, ended.mapped().is_certain});
        add_span(disturbance, fault, first_s, last_s);
        break;
      case flat:
        add_span(flat, fault, fault.first_s + ringing.after_s, fault.last_s - ringing.before_s);
        break;
      case step:
        add_span(step, fault, fault.first_s, fault.last_s);
        break;
      case swing:
      case spoiled:
        // Its first edges must stay a cause of echoes, so it begins no earlier.
        add_span(fault.is_certain ? swing : spoiled, fault, fault.first_s, last_s);
        if (fault.is_certain) swings_.add(fault);
        break;
      case disturbance:
      case crosstalk:
        add_span(fault.kind, fault, first_s, last_s);
        break;
      default:
        break;
    }
  }
}

std::vector<Fault> SpoiledTimes::take(double end_s) {
  for (auto& [channel, flat] : flat_) {
    if (const double last_s = std::min(end_s, flat.expiry_s); flat.told_s < last_s)
      found_.push_back(
          {Fault::Kind::flat, channel, std::exchange(flat.told_s, last_s), last_s, flat.is_certain});
  }
  std::erase_if(flat_, [&](const auto& entry) { return entry.second.expiry_s < end_s; });
  swings_.forget_before(end_s);
  return std::exchange(found_, {});
}

}  // namespace dsp
