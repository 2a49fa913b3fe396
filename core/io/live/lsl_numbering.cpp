#include "core/io/live/lsl_numbering.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dsp::lsl {
namespace {

constexpr double usual_lsl_gap_s = 0.1;
/// How long a sender gets to catch up.
constexpr double catching_up_s = 0.1;
/// Stamps count as exact after this time from the start, and after that time from their last jitter.
constexpr double first_proof_s = 0.1, later_proof_s = 10;

}  // namespace

bool Numbering::is_exact_loss(double jump_s) {
  const double frames = jump_s * rate_.hz();
  const bool is_whole = frames > 0.5 && std::abs(frames - std::round(frames)) < 0.02;
  if (!is_whole && std::abs(frames) > 0.1) exact_from_ = index_ + rate_.frames(later_proof_s);
  return is_whole && !gap_s_ && index_ >= std::max(exact_from_, rate_.frames(first_proof_s));
}

void Numbering::push(InletQueue::Frame frame, double now_s) {
  const std::int64_t step = 1 + frame.dropped;
  const double due_s = stamp_s_ ? *stamp_s_ + rate_.seconds(step) : now_s;
  if (!std::isfinite(frame.stamp_s)) frame.stamp_s = due_s;
  constexpr double year_s = 3e7;
  // The sender's computer may have restarted between two connections, and its clock with it.
  const double clock_step_s = frame.clock_offset_s - std::exchange(clock_offset_s_, frame.clock_offset_s);
  const double jump_s = stamp_s_
                            ? std::min(frame.stamp_s - due_s + (is_reconnected_ ? clock_step_s : 0), year_s)
                            : 0,
               threshold_s = gap_s_.value_or(usual_lsl_gap_s);
  stamp_s_ = frame.stamp_s;
  if (doubt_ && frame.stamp_s - doubt_->stamp_s > catching_up_s) settle(doubt_->least_late_s);
  index_ += step;
  if (std::exchange(is_reconnected_, false) || is_exact_loss(jump_s)) {
    index_ += rate_.frames(std::max(jump_s, 0.0));
  } else if (doubt_) {
    doubt_->late_s += jump_s;
    doubt_->least_late_s = std::min(doubt_->least_late_s, doubt_->late_s);
  } else if (jump_s > threshold_s && rate_.frames(jump_s) > 0) {
    doubt_ = {0, jump_s, jump_s, now_s, frame.stamp_s};
  }
  frames_.push_back({std::move(frame), index_});
  if (!doubt_) return;
  ++doubt_->frames;
  if (doubt_->least_late_s <= threshold_s) settle(0);
}

void Numbering::settle(double lost_s) {
  const std::int64_t lost = rate_.frames(lost_s);
  for (auto frame = frames_.end() - static_cast<std::ptrdiff_t>(doubt_->frames); frame != frames_.end();
       ++frame)
    frame->index += lost;
  index_ += lost;
  doubt_.reset();
}

void Numbering::reconnect() {
  if (doubt_) settle(doubt_->least_late_s);
  is_reconnected_ = true;
}

void Numbering::idle(double now_s) {
  if (doubt_ && now_s - doubt_->since_s > catching_up_s) settle(doubt_->least_late_s);
}

std::optional<Numbering::Numbered> Numbering::take() {
  if (frames_.size() <= (doubt_ ? doubt_->frames : 0)) return std::nullopt;
  Numbered oldest = std::move(frames_.front());
  frames_.pop_front();
  return oldest;
}

}  // namespace dsp::lsl
