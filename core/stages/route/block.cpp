#include "core/stages/route/block.h"

#include <fmt/format.h>

#include "core/device/transfers.h"
#include "core/engine/frame_queue.h"

namespace dsp {

Reblock::Reblock(const OpContext& context, const Settings& settings)
    : Op(context), size_(settings.block_frames) {
  check_held_frames(fmt::format("block-frames={}", size_), static_cast<double>(size_), input().channels());
}

void Reblock::process(const Block& block, Output& output) {
  for (Block rest = block; !rest.empty();) {
    const Block taken = rest.first(std::min(size_ - filled_, rest.frames()));
    rest = rest.after(taken.frames());
    if (taken.frames() == size_) {
      output.put(taken);
      continue;
    }
    if (filled_ == 0) open_ = new_block(taken.first_frame, size_);
    copy(stream(), taken.samples, open_.after(filled_).samples);
    filled_ += taken.frames();
    if (filled_ == size_) drain(Ending::gap, output);
  }
}

void Reblock::drain(Ending /*ending*/, Output& output) {
  if (filled_ == 0) return;
  Block finished = open_.first(filled_);
  reset();
  output.put(std::move(finished));
}

void Reblock::reset() {
  open_ = {};
  filled_ = 0;
}

}  // namespace dsp
