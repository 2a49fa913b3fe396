#include "core/stages/base/outages.h"

#include <algorithm>

namespace dsp {

ChannelTable with_outages(ChannelTable table, const OutageList& list) {
  for (const auto& [channel, kind] : list) {
    table[channel].usable = false;
    // One that also swings does not work, and so cannot serve as a neighbour.
    table[channel].is_outside = kind == Fault::Kind::outside && !is_out(list, channel, Fault::Kind::swing);
  }
  return table;
}

void Outages::add(const Fault& fault) {
  if (fault.kind == Fault::Kind::restart) reset();
  has_labels_ = has_labels_ || fault.is_label();
  if (!fault.is_of_outage() || (fault.kind == Fault::Kind::rebuilt && !counts_rebuilt_)) return;
  FrameSpan fresh{rate_.frames(fault.first_s), rate_.frames(fault.last_s)};
  if (fault.kind == Fault::Kind::good) {
    for (const Fault::Kind kind : {Fault::Kind::bad, Fault::Kind::outside, Fault::Kind::rebuilt}) {
      for (auto [entry, end] = spans_.equal_range({fault.channel, kind}); entry != end;) {
        entry->second.end = std::min(entry->second.end, fresh.first);
        entry = entry->second.end > entry->second.first ? std::next(entry) : spans_.erase(entry);
      }
    }
    return;
  }
  const Outage outage{fault.channel, fault.kind};
  for (auto [entry, end] = spans_.equal_range(outage); entry != end;) {
    const FrameSpan known = entry->second;
    const bool touches = known.first <= fresh.end && fresh.first <= known.end;
    if (touches) fresh = {std::min(known.first, fresh.first), std::max(known.end, fresh.end)};
    entry = touches ? spans_.erase(entry) : std::next(entry);
  }
  spans_.emplace(outage, fresh);
}

void Outages::take(std::vector<Fault>& faults) {
  for (const Fault& fault : faults) add(fault);
  faults.clear();
}

void Outages::update(std::vector<Fault>& faults, std::int64_t frame) {
  take(faults);
  forget_before(frame);
}

void Outages::forget_before(std::int64_t frame) {
  std::erase_if(spans_, [&](const auto& entry) { return entry.second.end < frame; });
}

Outages::Present Outages::at(std::int64_t frame) const {
  Present present;
  for (const auto& [outage, span] : spans_) {
    if (span.end <= frame) continue;
    if (span.first <= frame) present.list.push_back(outage);
    present.until = std::min(present.until, span.first <= frame ? span.end : span.first);
  }
  return present;
}

bool Outages::swing_begins(std::int64_t first, std::int64_t last) const {
  return std::ranges::any_of(spans_, [&](const auto& entry) {
    return entry.first.kind == Fault::Kind::swing && first <= entry.second.first &&
           entry.second.first <= last;
  });
}

bool Outages::is_unusable(std::int32_t channel, std::int64_t frame) const {
  return std::any_of(spans_.lower_bound({channel, {}}), spans_.lower_bound({channel + 1, {}}),
                     [&](const auto& entry) {
                       return entry.first.kind != Fault::Kind::rebuilt && entry.second.first <= frame &&
                              frame < entry.second.end;
                     });
}

bool Outages::overlaps(std::int32_t channel, std::int64_t first, std::int64_t last) const {
  return std::any_of(
      spans_.lower_bound({channel, {}}), spans_.lower_bound({channel + 1, {}}),
      [&](const auto& entry) { return entry.second.first <= last && first < entry.second.end; });
}

}  // namespace dsp
