#include "gst/base/writing/fault_listing.h"

#include <algorithm>
#include <utility>

namespace dsp::gst {

void FaultListing::reset() {
  waiting_ = {};
  spoiled_ = {};
  unlisted_ = {};
  if (dead_) dead_->reset();
}

void FaultListing::take(const Faults& faults) {
  waiting_.list.insert(waiting_.list.end(), faults.list.begin(), faults.list.end());
}

void FaultListing::follow(FrameSpan frames, const Origin& origin, StreamNotes& notes) {
  unlisted_ = {unlisted_.first < unlisted_.end ? unlisted_.first : frames.first, frames.end};
  list(frames.end - dead_->wait_frames(origin), origin, notes);
}

void FaultListing::drain(const Origin& origin, StreamNotes& notes) { list(unlisted_.end, origin, notes); }

void FaultListing::list(std::int64_t dead_end, const Origin& origin, StreamNotes& notes) {
  for (const Fault& fault : waiting_.list) dead_->follow(fault);
  spoiled_.add(std::exchange(waiting_, {}), {origin.latency_s, origin.settling_s});
  Faults found{.list = spoiled_.take(dead_->rate().seconds(unlisted_.end))};
  if (unlisted_.first < dead_end) {
    const FrameSpan known{std::exchange(unlisted_.first, dead_end), dead_end};
    for (const Fault& outage : dead_->outages_in(known, origin, notes.losses))
      found.list.push_back({Fault::Kind::dead, outage.channel, outage.first_s, outage.last_s});
  }
  notes.add(found);
}

}  // namespace dsp::gst
