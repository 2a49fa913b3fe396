#include "core/stages/base/outages.h"

#include <algorithm>

#include "core/signal/joined_spans.h"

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
  const FrameSpan fresh{rate_.frames(fault.first_s), rate_.frames(fault.last_s)};
  if (fault.kind != Fault::Kind::good)
    return join_span(spans_[{fault.channel, fault.kind}], fresh, &FrameSpan::first, &FrameSpan::end);
  for (const Fault::Kind kind : {Fault::Kind::bad, Fault::Kind::outside, Fault::Kind::rebuilt}) {
    const auto entry = spans_.find({fault.channel, kind});
    if (entry == spans_.end()) continue;
    Track& track = entry->second;
    std::erase_if(track, [&](FrameSpan span) { return span.first >= fresh.first; });
    if (track.empty()) {
      spans_.erase(entry);
    } else {
      track.back().end = std::min(track.back().end, fresh.first);
    }
  }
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
  for (auto& [outage, track] : spans_) track.erase(track.begin(), first_ending_after(track, frame - 1));
  std::erase_if(spans_, [](const auto& entry) { return entry.second.empty(); });
}

Outages::Present Outages::at(std::int64_t frame) const {
  Present present;
  for (const auto& [outage, track] : spans_) {
    const auto span = first_ending_after(track, frame);
    if (span == track.end()) continue;
    if (span->first <= frame) present.list.push_back(outage);
    present.until = std::min(present.until, span->first <= frame ? span->end : span->first);
  }
  return present;
}

bool Outages::overlaps(std::int32_t channel, std::int64_t first, std::int64_t last,
                       bool counts_rebuilt) const {
  return std::any_of(spans_.lower_bound({channel, {}}), spans_.lower_bound({channel + 1, {}}),
                     [&](const auto& entry) {
                       const auto& [outage, track] = entry;
                       const auto span = first_ending_after(track, first);
                       return (counts_rebuilt || outage.kind != Fault::Kind::rebuilt) &&
                              span != track.end() && span->first <= last;
                     });
}

}  // namespace dsp
