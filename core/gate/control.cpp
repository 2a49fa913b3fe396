#include "core/gate/control.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/signal/channel_choice.h"
#include "core/signal/joined_spans.h"

namespace dsp {

void Control::begin(const Signal& signal) {
  rate_ = signal.rate;
  channels_ = signal.channels();
  usable_ = channels_where(signal.table, &Channel::usable);
  if (usable_.empty()) fail(ErrorCode::settings, "an input that enables or vetoes has no usable channel");
  interrupt();
}

void Control::push(std::span<const float> samples, Nanoseconds time, const Rule& rule) {
  if (!std::exchange(is_running_, true)) {
    if (time < end_) clear();
    is_running_ = true;
    end_ = time;
    forbid_until(time + std::exchange(carried_, {}));
    unsettle({}, rule);
  }
  for (std::size_t frame = 0; frame < samples.size() / channels_; ++frame) {
    const bool forbids = std::ranges::any_of(usable_, [&](std::size_t channel) {
      const float sample = samples[frame * channels_ + channel];
      return rule.is_veto ? std::abs(sample) >= rule.level : sample < rule.level;
    });
    // A live source corrects its timestamps now and then, which must leave no hole between frames.
    const Nanoseconds first = std::exchange(
        end_, std::max(end_, time + in_nanoseconds(rate_.seconds(static_cast<std::int64_t>(frame + 1)))));
    if (forbids) forbid_until(end_ + rule.hold);
    if (end_ <= forbidden_until_) continue;
    if (allowed_.empty() || allowed_.back().end < first)
      allowed_.push_back({std::max(first, forbidden_until_)});
    allowed_.back().end = end_;
  }
}

void Control::unsettle(Nanoseconds lead, const Rule& rule) {
  if (is_running_) forbid_until(end_ + lead + rule.settle);
}

void Control::forbid(Nanoseconds first, Nanoseconds end) {
  join_span(lost_, Span{first, end}, &Span::first, &Span::end);
}

void Control::clear() {
  if (end_ != Nanoseconds::min() && forbidden_until_ > end_) carried_ = forbidden_until_ - end_;
  allowed_.clear();
  end_ = forbidden_until_ = Nanoseconds::min();
  interrupt();
}

bool Control::allows(Nanoseconds time) const {
  const auto holds = [&](const std::deque<Span>& spans) {
    const auto span = std::ranges::upper_bound(spans, time, {}, &Span::end);
    return span != spans.end() && span->first <= time;
  };
  return holds(allowed_) && !holds(lost_);
}

void Control::forget_before(Nanoseconds time) {
  for (std::deque<Span>* spans : {&allowed_, &lost_}) {
    while (!spans->empty() && spans->front().end <= time) spans->pop_front();
  }
}

}  // namespace dsp
