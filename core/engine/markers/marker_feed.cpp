#include "core/engine/markers/marker_feed.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {

void MarkerFeed::configure(const StreamFormat& format) {
  layout_.emplace(format.events.fields);
  rate_ = format.signal.rate;
  is_live_ = format.is_live;
}

void MarkerFeed::push(StoredBlock /*block*/) {
  fail(ErrorCode::format, "the input events is given a signal");
}

void MarkerFeed::push(const Events& events) {
  if (events.first_frame == events.end_frame) return;
  // A live stream goes back for a marker that is late. Any other does so after a seek, and repeats itself.
  if (known_s_ == HUGE_VAL || (!is_live_ && rate_.seconds(events.first_frame + 1) <= known_s_)) flush();
  if (const double first_s = rate_.seconds(events.first_frame); !is_live_ && first_s > known_s_)
    begin_segment(first_s);
  for (Marker& marker : markers_in(events, *layout_)) {
    const double time_s = rate_.seconds(marker.frame);
    add(time_s, std::move(marker));
  }
  known_s_ = std::max(known_s_, rate_.seconds(events.end_frame));
}

void MarkerFeed::add(double time_s, Marker marker) {
  markers_.insert(std::ranges::upper_bound(markers_, time_s, {}, &Entry::time_s),
                  {time_s, std::move(marker)});
}

void MarkerFeed::set_start(double time_s) {
  if (origin_.timing != Timing::pending) start_s_ = time_s;
}

void MarkerFeed::end_segment(Ending ending) {
  if (ending == Ending::end_of_stream) known_s_ = HUGE_VAL;
}

void MarkerFeed::flush() {
  forget_before(first_ + markers_.size());
  segments_s_.clear();
  known_s_ = -HUGE_VAL;
}

double MarkerFeed::next_segment_s(double time_s) const {
  const auto next =
      std::ranges::upper_bound(segments_s_, time_s, {}, [&](double own_s) { return in_input(own_s); });
  return next == segments_s_.end() ? HUGE_VAL : in_input(*next);
}

void MarkerFeed::forget_before(std::size_t index) {
  for (; first_ < index; ++first_) markers_.pop_front();
}

}  // namespace dsp
