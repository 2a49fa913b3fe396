#include "core/engine/history.h"

namespace dsp {

History::History(Stream& stream, std::size_t channels, Reach reach)
    : reach_(reach),
      edges_(stream, reach.edge),
      opening_(stream, channels),
      first_seam_(stream, channels),
      second_seam_(stream, channels) {}

void History::start(const Block& opening) {
  seam_->clear();
  edges_.before(opening,
                seam_->extend(opening.first_frame - static_cast<std::int64_t>(reach_.before), reach_.before));
  opening_.clear();
  is_running_ = true;
}

void History::add_window(const Block& window, Ready& ready) const {
  if (window.frames() <= reach_.context()) return;
  if (ready.windows.empty()) ready.first_frame = inner(window).first_frame;
  ready.frames += inner(window).frames();
  ready.windows.push_back(window);
}

History::Ready History::push(const Block& block) {
  Block coming = block;
  if (!is_running_) {
    const std::size_t needed = edges_.needed(reach_.before);
    if (!opening_.empty() || block.frames() < needed) {
      opening_.append(block);
      if (opening_.frames() < needed) return {};
      coming = opening_.all();
    }
    start(coming);
  }

  // Copying a small block whole costs less than a second launch and a second copy.
  constexpr std::size_t small_samples = 16384;
  const std::size_t context = reach_.context();
  const bool is_copied =
      reach_.batch > 1 || coming.frames() <= 2 * context || coming.samples.size() <= small_samples;
  Ready ready;
  seam_->append(is_copied ? coming : coming.first(context));
  const std::size_t surplus = seam_->frames() > context ? (seam_->frames() - context) % reach_.batch : 0;
  add_window(seam_->all().first(seam_->frames() - surplus), ready);
  seam_->keep_last(context + surplus);
  if (!is_copied) {
    add_window(coming, ready);
    seam_ = seam_ == &first_seam_ ? &second_seam_ : &first_seam_;
    seam_->clear();
    seam_->append(coming.last(context));
  }
  return ready;
}

History::Ready History::drain() {
  if (!opening_.empty()) {
    const Block whole = opening_.all();
    start(whole);
    seam_->append(whole);
  }
  Ready ready;
  if (!std::exchange(is_running_, false)) return ready;
  if (const std::size_t known = seam_->frames(); reach_.after > 0) {
    const Block made = seam_->extend(0, reach_.after);
    edges_.after(seam_->all().first(known), made);
  }
  add_window(seam_->all(), ready);
  return ready;
}

void History::reset() {
  opening_.clear();
  is_running_ = false;
}

}  // namespace dsp
