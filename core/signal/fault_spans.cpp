#include "core/signal/fault_spans.h"

#include <algorithm>

#include "core/signal/joined_spans.h"

namespace dsp {

void FaultSpans::add(const Fault& fault) {
  join_span(tracks_[{fault.channel, fault.listed_kind(), fault.is_certain}], fault, &Fault::first_s,
            &Fault::last_s, slack_s);
}

void FaultSpans::forget_before(double time_s) {
  for (auto& [key, track] : tracks_) {
    while (!track.empty() && track.front().last_s < time_s) track.pop_front();
  }
  std::erase_if(tracks_, [](const auto& entry) { return entry.second.empty(); });
}

std::size_t FaultSpans::size() const {
  std::size_t count = 0;
  for (const auto& [key, track] : tracks_) count += track.size();
  return count;
}

bool FaultSpans::covers(const Fault& fault) const {
  const auto track = tracks_.find({fault.channel, fault.listed_kind(), fault.is_certain});
  if (track == tracks_.end()) return false;
  const auto span = std::ranges::lower_bound(track->second, fault.last_s - slack_s, {}, &Fault::last_s);
  return span != track->second.end() && span->first_s <= fault.first_s + slack_s;
}

std::vector<Fault> FaultSpans::list(double first_s, double last_s) const {
  std::vector<Fault> all;
  for (const auto& [key, track] : tracks_) {
    const auto first = std::ranges::lower_bound(track, first_s, {}, &Fault::last_s);
    all.insert(all.end(), first, std::ranges::upper_bound(first, track.end(), last_s, {}, &Fault::first_s));
  }
  std::ranges::stable_sort(all, {}, &Fault::first_s);
  return all;
}

}  // namespace dsp
