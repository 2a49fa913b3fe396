#include "gst/elements/merge_timing.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace dsp::gst {

void MergeTiming::push(std::size_t input, Stamp stamp, const Block& block, std::vector<Fault> faults,
                       Rate rate) {
  Input& own = inputs_[input];
  own.waiting.blocks.push_back(block);
  own.waiting.faults.insert(own.waiting.faults.end(), faults.begin(), faults.end());
  if (stamp.timing == Timing::pending) return;
  own.stamp = std::move(stamp);
  if (!uses_stamps_) return decide(rate);
  const Stamp& first = *inputs_.front().stamp;
  if (*uses_stamps_ && own.stamp->roots != first.roots)
    offsets_[own.stamp->roots].observe(block.first_frame, own.stamp->origin_s - first.origin_s, rate);
}

void MergeTiming::decide(Rate rate) {
  // Blocks may take this much longer by one way than by another.
  constexpr double max_arrival_difference_s = 0.1;
  if (!std::ranges::all_of(inputs_, [](const Input& input) { return input.stamp.has_value(); })) return;
  const auto has = [&](std::optional<Timing> timing) {
    return std::ranges::any_of(inputs_, [&](const Input& input) { return input.stamp->timing == timing; });
  };
  uses_stamps_ = has(Timing::sampling) && !has(std::nullopt);
  if (has(std::nullopt)) return;
  if (*uses_stamps_ && (has(Timing::arrival) || has(Timing::none))) {
    logger_.warn(
        "not all live inputs have the time of sampling, so the others are placed by their time of arrival, "
        "and lag by their delay on the way");
  }
  const Stamp& first = *inputs_.front().stamp;
  for (const Input& input : inputs_) {
    if (input.stamp->roots == first.roots) continue;
    const double later_s = input.stamp->origin_s - first.origin_s;
    if (*uses_stamps_) {
      offsets_[input.stamp->roots].observe(input.waiting.blocks.back().first_frame, later_s, rate);
    } else if (has(Timing::arrival) && std::abs(later_s) > max_arrival_difference_s) {
      fail(ErrorCode::format,
           "frames of the same index reach {} and {} {:.3f} s apart, and have no time stamps by which to "
           "match them; stamp each source's buffers with the time of sampling, or process each alone",
           first.pad, input.stamp->pad, std::abs(later_s));
    }
  }
}

MergeTiming::Placed MergeTiming::take(std::size_t input, Rate rate) {
  if (!uses_stamps_) return {};
  Input& own = inputs_[input];
  Placed waiting = std::exchange(own.waiting, {});
  const auto offset = offsets_.find(own.stamp->roots);
  if (offset == offsets_.end()) return waiting;
  const std::int64_t shift = *offset->second.frames();
  Placed placed{{}, std::move(waiting.faults)};
  for (Fault& fault : placed.faults) {
    fault.first_s += rate.seconds(shift);
    fault.last_s += rate.seconds(shift);
  }
  for (const Block& block : waiting.blocks) place(own, block, shift, rate, placed);
  return placed;
}

void MergeTiming::place(Input& input, Block block, std::int64_t shift, Rate rate, Placed& placed) {
  const bool goes_on = std::exchange(input.own_end, block.end_frame()) == block.first_frame;
  block.first_frame += shift;
  const std::int64_t expected = input.shifted_end.value_or(block.first_frame);
  if (goes_on && block.first_frame != expected && !std::exchange(input.has_slipped, true)) {
    logger_.warn_of_loss(
        fmt::format("the time stamps of {} have moved against those of {}, so its frames are dropped or "
                    "repeated to keep the two in step",
                    input.stamp->pad, inputs_.front().stamp->pad));
  }
  if (goes_on && block.first_frame > expected &&
      block.first_frame - expected <= std::max<std::int64_t>(rate.whole_frames(usual_bridge_s), 1)) {
    placed.faults.push_back(
        {Fault::Kind::held, Fault::all_channels, rate.seconds(expected), rate.seconds(block.first_frame)});
    for (std::int64_t frame = expected; frame < block.first_frame; ++frame)
      placed.blocks.emplace_back(block.first(1)).first_frame = frame;
  }
  if (block.end_frame() <= expected) return;
  placed.blocks.push_back(block.after(std::max<std::int64_t>(expected - block.first_frame, 0)));
  input.shifted_end = block.end_frame();
}

}  // namespace dsp::gst
