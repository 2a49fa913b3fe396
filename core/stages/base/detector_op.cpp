#include "core/stages/base/detector_op.h"

#include <algorithm>

namespace dsp {

void DetectorOp::plan(const Plan& plan, std::string_view cause) {
  plan.halo.check(cause, input().channels());
  delay_ = plan.delay;
  candidates_per_pair_ = plan.candidates_per_pair;
  history_.emplace(stream(), input().channels(), plan.halo);
  collector_.emplace(stream(), input().channels() * plan.kinds, plan.further_words);
}

void DetectorOp::process(const Block& block, Output& output) {
  if (!segment_start_) {
    if (block.first_frame < searched_end_) forget_events();
    segment_start_ = searched_end_ = put_end_ = block.first_frame;
  }
  std::erase_if(*context().faults, [](const Fault& fault) { return fault.kind == Fault::Kind::swing; });
  labelled_.update(*context().faults, put_end_);
  // Search at most 2^25 samples at a time, since a candidate list is sized for the worst case and indexes
  // samples with 32 bits.
  const std::size_t max_frames = divide_up(std::size_t{1} << 25, block.channels);
  for (std::size_t done = 0; done < block.frames(); done += max_frames)
    search(history_->push(block.part(done, std::min(max_frames, block.frames() - done))), false, output);
}

void DetectorOp::drain(Ending /*ending*/, Output& output) {
  if (segment_start_) search(history_->drain(), true, output);
  close_segment();
}

void DetectorOp::reset() {
  close_segment();
  forget_events();
  labelled_.reset();
}

void DetectorOp::close_segment() {
  history_->reset();
  fired_.clear();
  segment_start_.reset();
  forget_segment();
}

void DetectorOp::search(const History::Ready& ready, bool ends_segment, Output& output) {
  for (const Block& window : ready.windows) {
    const Block inner = history_->inner(window);
    const Buffer<std::uint32_t> list =
        collector_->new_list((inner.frames() / 2 + 2) * candidates_per_pair_ * inner.channels);
    list_candidates(window, inner, inner.first_frame == segment_start_, list);
    collector_->submit(list, window.first_frame, inner.end_frame());
  }
  Events candidates{searched_end_, searched_end_};
  collector_->collect(0, candidates);
  searched_end_ = candidates.end_frame;
  const std::int64_t settled = select_events(candidates, ends_segment);

  Events events{put_end_, ends_segment ? searched_end_ : std::max(settled, put_end_)};
  put_end_ = events.end_frame;
  const auto place = [](const Fired& fired) { return std::pair(fired.event.frame, fired.event.channel); };
  if (!std::ranges::is_sorted(fired_, {}, place)) std::ranges::stable_sort(fired_, {}, place);
  const auto end = std::ranges::lower_bound(fired_, std::pair(put_end_, 0), {}, place);
  for (const Fired& fired : std::span(fired_.begin(), end)) {
    if (labelled_.includes(fired.event.channel, fired.event.frame)) continue;
    events.records.push_back(fired.event);
    events.more.insert(events.more.end(), fired.more.begin(), fired.more.begin() + more_bytes_);
  }
  fired_.erase(fired_.begin(), end);
  output.put(std::move(events));
}

}  // namespace dsp
