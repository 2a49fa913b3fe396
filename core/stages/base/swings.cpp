#include "core/stages/base/swings.h"

#include <algorithm>

namespace dsp {

void Swings::add(const Fault& fault) {
  if (fault.kind == Fault::Kind::restart) reset();
  if (fault.kind != Fault::Kind::swing) return;
  const Span fresh{fault.channel, rate_.frames(fault.first_s), rate_.frames(fault.last_s)};
  const auto running = std::ranges::find_if(
      spans_, [&](const Span& span) { return span.channel == fresh.channel && span.end >= fresh.first; });
  if (running == spans_.end()) return spans_.push_back(fresh);
  running->end = std::max(running->end, fresh.end);
}

void Swings::update(std::vector<Fault>& faults, std::int64_t frame) {
  for (const Fault& fault : faults) add(fault);
  faults.clear();
  forget_before(frame);
}

void Swings::forget_before(std::int64_t frame) {
  std::erase_if(spans_, [&](const Span& span) { return span.end < frame; });
}

ChannelsUntil Swings::at(std::int64_t frame) const {
  ChannelsUntil swinging;
  for (const Span& span : spans_) {
    if (span.end <= frame) continue;
    if (span.first <= frame) swinging.channels.push_back(span.channel);
    swinging.until = std::min(swinging.until, span.first <= frame ? span.end : span.first);
  }
  std::ranges::sort(swinging.channels);
  return swinging;
}

bool Swings::includes(std::int32_t channel, std::int64_t frame) const {
  return std::ranges::any_of(spans_, [&](const Span& span) {
    return span.channel == channel && span.first <= frame && frame < span.end;
  });
}

bool Swings::changes_within(std::int64_t first, std::int64_t last) const {
  return std::ranges::any_of(spans_, [&](const Span& span) {
    return (first <= span.first && span.first <= last) || (first <= span.end && span.end <= last);
  });
}

}  // namespace dsp
