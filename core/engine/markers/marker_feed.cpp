#include "core/engine/markers/marker_feed.h"

#include "core/base/error.h"

namespace dsp {

void MarkerFeed::configure(const StreamFormat& format) {
  layout_.emplace(format.events.fields);
  if (std::exchange(rate_, format.signal.rate) != rate_) end_frame_ = 0;
}

void MarkerFeed::push(StoredBlock /*block*/) {
  fail(ErrorCode::format, "the input events is given a signal");
}

void MarkerFeed::push(const Events& events) {
  if (events.first_frame == events.end_frame) return;
  // After a seek, the markers come again.
  if (events.first_frame < end_frame_) flush();
  for (Marker& marker : markers_in(events, *layout_))
    markers_.push_back({{rate_.seconds(marker.frame), start_s_}, std::move(marker)});
  end_frame_ = events.end_frame;
  known_ = {rate_.seconds(end_frame_), start_s_};
}

void MarkerFeed::end_segment(Ending ending) {
  if (ending == Ending::end_of_stream) known_ = {HUGE_VAL};
}

void MarkerFeed::flush() {
  forget_before(end());
  end_frame_ = 0;
  known_ = {-HUGE_VAL};
}

void MarkerFeed::forget_before(std::size_t index) {
  for (; first_ < index; ++first_) markers_.pop_front();
}

}  // namespace dsp
