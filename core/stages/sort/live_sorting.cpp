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
    faults_->update(block.first_frame);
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
