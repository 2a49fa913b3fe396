#include "core/signal/spoiled_times.h"

#include <utility>

namespace dsp {

void SpoiledTimes::add(const Faults& faults, Ringing ringing) {
  using enum Fault::Kind;
  for (const Fault& fault : faults.list) {
    if (fault.kind == restart) flat_.clear();
    if (fault.kind == flat_begins || fault.kind == still_flat) {
      flat_.try_emplace(fault.channel, Flat{.told_s = fault.last_s, .is_certain = fault.is_certain})
          .first->second.expiry_s =
          fault.kind == still_flat ? fault.last_s + 2 * Fault::reminder_s : HUGE_VAL;
    }
    if (fault.kind == flat_ends) {
      if (const auto flat = flat_.extract(fault.channel); flat && flat.mapped().told_s < fault.first_s)
        found_.push_back(
            {spoiled, fault.channel, flat.mapped().told_s, fault.first_s, flat.mapped().is_certain});
    }
    if (fault.kind == step) {
      found_.push_back({spoiled, fault.channel, fault.first_s, fault.last_s, fault.is_certain});
    } else if (fault.kind == swing || fault.kind == spoiled || (fault.is_edge() && fault.kind != crosstalk)) {
      found_.push_back({spoiled, fault.channel, fault.first_s - ringing.before_s,
                        fault.last_s + ringing.after_s, fault.is_certain});
    }
  }
}

std::vector<Fault> SpoiledTimes::take(double end_s) {
  for (auto& [channel, flat] : flat_) {
    if (const double last_s = std::min(end_s, flat.expiry_s); flat.told_s < last_s)
      found_.push_back(
          {Fault::Kind::spoiled, channel, std::exchange(flat.told_s, last_s), last_s, flat.is_certain});
  }
  std::erase_if(flat_, [&](const auto& entry) { return entry.second.expiry_s < end_s; });
  return std::exchange(found_, {});
}

}  // namespace dsp
