#include "gst/base/writing/fault_listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace dsp::gst {
namespace {

/// An artefact that saturates a whole probe would otherwise take several entries for each channel.
void merge_into_shared_edges(std::vector<Fault>& spans) {
  FaultSpans shared;
  const auto on_all = [](const Fault& span, bool is_certain) {
    return Fault{Fault::Kind::disturbance, Fault::all_channels, span.first_s, span.last_s, is_certain};
  };
  for (const Fault& span : spans) {
    if (span == on_all(span, span.is_certain)) shared.add(on_all(span, true));
  }
  for (Fault& span : spans) {
    if (span.is_edge() && shared.covers(on_all(span, true))) span = on_all(span, span.is_certain);
  }
}

}  // namespace

void FaultListing::reset() {
  waiting_ = {};
  spoiled_ = {};
  unlisted_ = {};
  first_swing_s_.reset();
  has_steps_ = false;
  if (dead_) dead_->reset();
}

void FaultListing::take(const Faults& faults) {
  for (const Fault& fault : faults.list) {
    waiting_.list.push_back(fault);
    if (fault.kind == Fault::Kind::swing && !first_swing_s_) first_swing_s_ = fault.first_s;
    has_steps_ = has_steps_ || fault.kind == Fault::Kind::step;
  }
}

void FaultListing::follow(FrameSpan frames, const Origin& origin, StreamNotes& notes) {
  unlisted_ = {unlisted_.first < unlisted_.end ? unlisted_.first : frames.first, frames.end};
  list(frames.end - dead_->wait_frames(origin), origin, notes);
}

void FaultListing::drain(const Origin& origin, StreamNotes& notes) { list(unlisted_.end, origin, notes); }

void FaultListing::report(const Logger& logger) const {
  if (!first_swing_s_ || !has_steps_) return;
  logger.warn(
      fmt::format("electrodes swung from rail to rail, first at {:.3f} s, and were then left out of the "
                  "mixtures of channels; screen=false keeps them in",
                  *first_swing_s_));
}

void FaultListing::list(std::int64_t known_end, const Origin& origin, StreamNotes& notes) {
  for (const Fault& fault : waiting_.list) dead_->follow(fault);
  spoiled_.add(std::exchange(waiting_, {}), {origin.latency_s, origin.settling_s});
  std::vector<Fault> spans = spoiled_.take(dead_->rate().seconds(known_end));
  merge_into_shared_edges(spans);
  if (unlisted_.first < known_end) {
    const FrameSpan known{std::exchange(unlisted_.first, known_end), known_end};
    for (const Fault& outage : dead_->outages_in(known, origin, notes.losses))
      spans.push_back({Fault::Kind::dead, outage.channel, outage.first_s, outage.last_s});
  }
  notes.list(spans);
}

}  // namespace dsp::gst
