#include "core/ops/history.h"

namespace dsp {

History::History(Stream& stream, std::size_t channels, std::size_t before, std::size_t after)
    : before_(before),
      after_(after),
      edges_(stream, Edges::Rule::nearest),
      first_seam_(stream, channels),
      second_seam_(stream, channels) {}

void History::add_window(const Block& window, Ready& ready) const {
  if (window.frames() <= context()) return;
  if (ready.windows.empty()) ready.first_frame = inner(window).first_frame;
  ready.frames += inner(window).frames();
  ready.windows.push_back(window);
}

History::Ready History::push(const Block& block) {
  if (!std::exchange(is_running_, true)) {
    seam_->clear();
    edges_.before(block, seam_->extend(block.first_frame - static_cast<std::int64_t>(before_), before_));
  }
  seam_->keep_last(context());

  // Copying a small block whole costs less than a second launch and a second copy.
  constexpr std::size_t small_samples = 16384;
  const bool is_small = block.frames() <= 2 * context() || block.samples.size() <= small_samples;
  Ready ready;
  seam_->append(is_small ? block : block.first(context()));
  add_window(seam_->all(), ready);
  if (!is_small) {
    add_window(block, ready);
    seam_ = seam_ == &first_seam_ ? &second_seam_ : &first_seam_;
    seam_->clear();
    seam_->append(block.last(context()));
  }
  return ready;
}

History::Ready History::drain() {
  Ready ready;
  if (!std::exchange(is_running_, false) || after_ == 0) return ready;
  seam_->keep_last(context());
  const std::size_t known = seam_->frames();
  const Block made = seam_->extend(0, after_);
  edges_.after(seam_->all().first(known), made);
  add_window(seam_->all(), ready);
  return ready;
}

void History::reset() { is_running_ = false; }

}  // namespace dsp
