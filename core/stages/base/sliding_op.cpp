#include "core/stages/base/sliding_op.h"

namespace dsp {

SlidingOp::SlidingOp(const OpContext& context, Ratio ratio)
    : Op(context), ratio_(ratio), digital_(stream(), input().table) {
  declared_output().rate = input().rate.times(ratio);
}

void SlidingOp::slide_with(Halo halo, std::string_view cause) {
  halo.check(cause, input().channels());
  history_ = std::make_unique<History>(stream(), input().channels(), halo);
}

void SlidingOp::process(const Block& block, Output& output) {
  if (!history_) return output.put(block);
  // When upsampling, a huge block is split so that its output stays within the size limit of one buffer.
  const std::size_t max_frames =
      ratio_.up <= ratio_.down
          ? block.frames()
          : divide_up(std::max(block.frames(), preferred_block_frames(block.channels, device().limits())) *
                          ratio_.down,
                      ratio_.up);
  for (std::size_t done = 0; done < block.frames(); done += max_frames)
    put(history_->push(block.part(done, std::min(max_frames, block.frames() - done))), output);
}

void SlidingOp::drain(Ending /*ending*/, Output& output) {
  if (history_) put(history_->drain(), output);
}

void SlidingOp::reset() {
  if (history_) history_->reset();
}

void SlidingOp::put(const History::Ready& ready, Output& output) {
  const std::int64_t first = ratio_.output_from(ready.first_frame),
                     end = ratio_.output_from(ready.end_frame());
  if (first == end) return;
  Block result = new_block(first, end - first);
  for (const Block& window : ready.windows) {
    const Block inner = history_->inner(window);
    const std::int64_t start = ratio_.output_from(inner.first_frame);
    const Block part = result.part(start - first, ratio_.output_from(inner.end_frame()) - start);
    if (part.empty()) continue;
    slide(window, part);
    digital_.restore(inner, part, ratio_);
  }
  finish(result);
  output.put(std::move(result));
}

}  // namespace dsp
