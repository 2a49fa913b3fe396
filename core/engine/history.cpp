#include "core/engine/history.h"

namespace dsp {

History::History(Stream& stream, std::size_t channels, Halo halo)
    : halo_(halo),
      padder_(stream, halo.edge),
      opening_(stream, channels),
      first_overlap_(stream, channels),
      second_overlap_(stream, channels) {}

void History::start(const Block& opening) {
  overlap_->clear();
  padder_.before(
      opening, overlap_->extend(opening.first_frame - static_cast<std::int64_t>(halo_.before), halo_.before));
  opening_.clear();
  is_running_ = true;
}

void History::add_window(const Block& window, Ready& ready) const {
  if (window.frames() <= halo_.frames()) return;
  if (ready.windows.empty()) ready.first_frame = inner(window).first_frame;
  ready.frames += inner(window).frames();
  ready.windows.push_back(window);
}

History::Ready History::push(const Block& block) {
  Block coming = block;
  if (!is_running_) {
    const std::size_t needed = padder_.needed(halo_.before);
    if (!opening_.empty() || block.frames() < needed) {
      opening_.append(block);
      if (opening_.frames() < needed) return {};
      coming = opening_.all();
    }
    start(coming);
  }

  // Copying a small block whole costs less than a second launch and a second copy.
  constexpr std::size_t small_samples = 16384;
  const std::size_t halo_frames = halo_.frames();
  const bool is_copied =
      halo_.batch > 1 || coming.frames() <= 2 * halo_frames || coming.samples.size() <= small_samples;
  Ready ready;
  overlap_->append(is_copied ? coming : coming.first(halo_frames));
  const std::size_t surplus =
      overlap_->frames() > halo_frames ? (overlap_->frames() - halo_frames) % halo_.batch : 0;
  add_window(overlap_->all().first(overlap_->frames() - surplus), ready);
  overlap_->keep_last(halo_frames + surplus);
  if (!is_copied) {
    add_window(coming, ready);
    overlap_ = overlap_ == &first_overlap_ ? &second_overlap_ : &first_overlap_;
    overlap_->clear();
    overlap_->append(coming.last(halo_frames));
  }
  return ready;
}

History::Ready History::drain() {
  if (!opening_.empty()) {
    const Block whole = opening_.all();
    start(whole);
    overlap_->append(whole);
  }
  Ready ready;
  if (!std::exchange(is_running_, false)) return ready;
  if (const std::size_t known = overlap_->frames(); halo_.after > 0) {
    const Block made = overlap_->extend(0, halo_.after);
    padder_.after(overlap_->all().first(known), made);
  }
  add_window(overlap_->all(), ready);
  return ready;
}

void History::reset() {
  opening_.clear();
  is_running_ = false;
}

}  // namespace dsp
