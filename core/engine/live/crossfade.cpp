#include "core/engine/live/crossfade.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {
namespace {

/// A change of offset that is spread over this time leaves next to nothing in the spike band.
constexpr double shortest_fade_s = 0.02;
constexpr std::int64_t min_fade_frames = 4;

}  // namespace

/// Takes one op's output, and queues the frames from the start of the fade on.
class Crossfade::Side final : public Output {
 public:
  Side(std::int64_t fade_start, FrameQueue& queue, Output& output, bool passes_earlier_frames)
      : fade_start_(fade_start),
        queue_(queue),
        output_(output),
        passes_earlier_frames_(passes_earlier_frames) {}

  void put(Block block) override {
    const std::size_t earlier =
        std::clamp(fade_start_, block.first_frame, block.end_frame()) - block.first_frame;
    if (earlier < block.frames()) queue_.append(block.after(earlier));
    if (earlier > 0 && passes_earlier_frames_) output_.put(block.first(earlier));
  }
  void put(Events /*events*/) override {}
  void note(const Faults& faults) override { output_.note(faults); }

 private:
  std::int64_t fade_start_;
  FrameQueue& queue_;
  Output& output_;
  bool passes_earlier_frames_;
};

Crossfade::Crossfade(const OpContext& context, std::unique_ptr<Op> old, Op& fresh)
    : stream_(context.stream),
      input_rate_(context.input.rate),
      rate_(fresh.output().rate),
      old_(std::move(old)),
      fresh_(fresh),
      warm_up_s_(input_rate_.seconds(static_cast<std::int64_t>(fresh.take_over(*old_)))),
      fade_frames_(std::max(rate_.frames(std::max(warm_up_s_ / 4, shortest_fade_s)), min_fade_frames)),
      old_frames_(stream_, fresh.output().channels()),
      fresh_frames_(stream_, fresh.output().channels()),
      kernel_(stream_.device(), kernels::crossfade),
      results_(stream_.device()) {}

template <class Work>
void Crossfade::run_both(const Work& work, Output& output) {
  Side from_old(*fade_start_, old_frames_, output, true),
      from_fresh(*fade_start_, fresh_frames_, output, false);
  work(*old_, from_old);
  work(fresh_, from_fresh);
  blend(output);
}

void Crossfade::process(const Block& block, Output& output) {
  // At another rate, the nearest output frame may lie before the new op's first.
  if (!fade_start_)
    fade_start_ =
        rate_.frames(input_rate_.seconds(block.first_frame) + warm_up_s_) + (rate_ == input_rate_ ? 0 : 1);
  run_both([&](Op& op, Output& side) { op.process(block, side); }, output);
}

void Crossfade::drain(Ending ending, Output& output) {
  if (!fade_start_) return old_->drain(ending, output);
  run_both([&](Op& op, Output& side) { op.drain(ending, side); }, output);
}

void Crossfade::blend(Output& output) {
  const std::size_t faded = std::min(
      {old_frames_.frames(), fresh_frames_.frames(), static_cast<std::size_t>(fade_frames_ - faded_frames_)});
  if (faded == 0) return;
  const std::int64_t skipped = std::exchange(faded_frames_, faded_frames_ + static_cast<std::int64_t>(faded));
  const Block fresh = is_over() ? fresh_frames_.all() : fresh_frames_.all().first(faded);
  Block result{results_.take<float>(fresh.samples.size()), fresh.channels, fresh.first_frame};
  if (fresh.frames() > faded) copy(stream_, fresh.after(faded).samples, result.after(faded).samples);
  Launch launch(stream_);
  launch.run(kernel_,
             {.from = launch.in(old_frames_.all().first(faded).samples),
              .to = launch.in(fresh.first(faded).samples),
              .y = launch.out(result.first(faded).samples),
              .frames = word(faded),
              .channels = word(fresh.channels),
              .skipped = word(skipped),
              .steps = static_cast<float>(fade_frames_ + 1),
              .period = static_cast<float>(fresh_.output_period())},
             Grid::per_sample(faded, fresh.channels));
  old_frames_.keep_last(old_frames_.frames() - faded);
  fresh_frames_.keep_last(fresh_frames_.frames() - fresh.frames());
  output.put(std::move(result));
}

}  // namespace dsp
