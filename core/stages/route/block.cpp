// dspblock: regroups a signal into blocks of one size. The last block of a segment may be shorter.
#include "core/base/limits.h"
#include "core/device/transfers.h"
#include "core/engine/frame_queue.h"
#include "core/engine/stage.h"

namespace dsp {
namespace {

class Reblock final : public Op {
 public:
  struct Settings {
    int block_frames = 1024;
  };

  Reblock(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return size_ - 1; }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  std::size_t size_;
  /// The block that is being filled, and the number of frames in it so far.
  Block open_;
  std::size_t filled_ = 0;
};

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

OptionTable<Reblock::Settings> block_options() {
  using Settings = Reblock::Settings;
  return {number("block-frames", &Settings::block_frames, {1, limits::buffer_elements},
                 "Number of frames in each output block. A frame is one sample of every channel")};
}

Stage<Reblock> describe_block() {
  return {{.name = "dspblock",
           .title = "Fixed blocks",
           .category = StageSummary::Category::converter,
           .summary = "Regroups the signal into blocks with a fixed number of frames. The last block before "
                      "a gap or the end may be shorter",
           .usage = "block-frames=3000",
           .examples = {{"block-frames=64"}}},
          block_options()};
}

const Registration<describe_block> block_registration;

}  // namespace
}  // namespace dsp
