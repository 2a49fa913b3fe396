#include "core/signal/spoiled_times.h"

#include <utility>

namespace dsp {

void SpoiledTimes::add(const Faults& faults, Ringing ringing) {
  using enum Fault::Kind;
  for (const Fault& fault : faults.list) {
    if (fault.kind == restart) flat_.clear();
    if (fault.kind == flat_begins || fault.kind == still_flat) flat_.try_emplace(fault.channel, fault.last_s);
    if (fault.kind == flat_ends) {
      if (const auto flat = flat_.extract(fault.channel); flat && flat.mapped() < fault.first_s)
        found_.push_back({blind, fault.channel, flat.mapped(), fault.first_s});
    }
    if (fault.kind == step || fault.kind == spoiled) {
      found_.push_back({blind, fault.channel, fault.first_s, fault.last_s});
    } else if (fault.kind == swing || (fault.is_edge() && fault.kind != crosstalk)) {
      found_.push_back(
          {blind, fault.channel, fault.first_s - ringing.before_s, fault.last_s + ringing.after_s});
    }
  }
}

std::vector<Fault> SpoiledTimes::take(double end_s) {
  for (auto& [channel, told_s] : flat_) {
    if (told_s < end_s) found_.push_back({Fault::Kind::blind, channel, std::exchange(told_s, end_s), end_s});
  }
  return std::exchange(found_, {});
}

}  // namespace dsp
