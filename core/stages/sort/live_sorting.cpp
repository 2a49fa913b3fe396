// Gives a live stream to `LiveSorter`.
#include "core/stages/sort/filtered_sorting.h"

namespace dsp {
namespace {

class LiveSorting final : public FilteredSorting {
 public:
  LiveSorting(Plan plan, std::shared_ptr<const Losses> losses)
      : FilteredSorting(std::move(plan)), losses_(std::move(losses)) {}

  void process(const Block& block) override {
    if (!std::exchange(has_begun_, true)) tell_filtering();
    lose_disturbances();
    faults_->update(block.first_frame);
    lose_mutes(block);
    sorter_->push(block, *losses_);
  }
  void drain(Ending ending) override {
    sorter_->drain();
    if (ending != Ending::end_of_stream) return;
    faults_->report();
    sorter_->report();
  }
  void reset() override {
    sorter_->reset();
    FilteredSorting::reset();
  }

  [[nodiscard]] std::size_t latency_frames() const override { return sorter_->latency_frames(); }
  [[nodiscard]] std::size_t units() const override { return sorter_->max_units(); }
  [[nodiscard]] std::shared_ptr<const SortedUnits> sorted() const override { return sorter_->units(); }

 private:
  void start(const SorterSetup& setup, std::function<void(Events)> receive) override {
    sorter_.emplace(context_->stream, setup, plan_.settings, std::move(receive));
  }

  /// A run of NaN is a disturbance too, unless it is so short that the held value is as good as the true one.
  void lose_disturbances() {
    const Rate rate = context_->input.rate;
    const Ringing ringing(context_->origin->latency_s, context_->origin->settling_s);
    for (const Fault& fault : *context_->faults) {
      if (fault.kind == Fault::Kind::restart) sorter_->forget_losses();
      if (fault.kind != Fault::Kind::disturbance && fault.kind != Fault::Kind::flat_ends) continue;
      sorter_->lose(fault.channel, {rate.frames(fault.first_s - ringing.before_s),
                                    rate.frames(fault.last_s + ringing.after_s) + 1});
    }
  }
  /// Those are the channels that are flat or have an outage.
  void lose_mutes(const Block& block) {
    for (std::int64_t frame = block.first_frame; frame < block.end_frame();) {
      const ChannelsUntil mutes = faults_->mutes_at(frame, 0);
      const FrameSpan span{frame, std::min(mutes.until, block.end_frame())};
      for (const std::int32_t channel : mutes.channels) sorter_->lose(channel, span);
      frame = span.end;
    }
  }

  std::shared_ptr<const Losses> losses_;
  std::optional<LiveSorter> sorter_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<FilteredSorting> FilteredSorting::for_live_stream(Plan plan,
                                                                  std::shared_ptr<const Losses> losses) {
  return std::make_unique<LiveSorting>(std::move(plan), std::move(losses));
}

}  // namespace dsp
