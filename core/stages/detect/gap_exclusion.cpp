#include "core/stages/detect/gap_exclusion.h"

#include <algorithm>

namespace dsp {

void GapExclusion::sift(Events& events) {
  if (events.first_frame == events.end_frame) return;
  if (events.first_frame < end_frame_) recent_.clear();
  if (events.first_frame != end_frame_ || recent_.empty()) before_gap_ = recent_.size();
  end_frame_ = events.end_frame;

  if (before_gap_ > 0) {
    events.erase_if([&](const Event& event) {
      const auto excludes = [&](const Event& earlier) {
        return event.frame - earlier.frame <= reach_ &&
               std::ranges::binary_search(rivals_[event.channel],
                                          static_cast<std::uint32_t>(earlier.channel));
      };
      return std::any_of(recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(before_gap_),
                         excludes);
    });
  }
  for (; !recent_.empty() && recent_.front().frame < end_frame_ - reach_; recent_.pop_front())
    before_gap_ -= before_gap_ > 0 ? 1 : 0;
  recent_.insert(recent_.end(),
                 std::ranges::lower_bound(events.records, end_frame_ - reach_, {}, &Event::frame),
                 events.records.end());
}

}  // namespace dsp
