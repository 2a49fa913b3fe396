// Gives a recording to `Sorter`, which reads it several times before the first spike comes out. If the input
// cannot be replayed, this holds its first part in host memory, and replays that.
#include "core/base/error.h"
#include "core/engine/frame_queue.h"
#include "core/sort/sorter.h"
#include "core/stages/sort/filtered_sorting.h"
#include "core/stages/sort/held_signal.h"
#include "core/stages/sort/motion_learner.h"

namespace dsp {
namespace {

class RecordedSorting final : public FilteredSorting {
 public:
  explicit RecordedSorting(Plan plan) : FilteredSorting(std::move(plan)) {}

  void process(const Block& block) override;
  void drain(Ending ending) override;
  void reset() override {
    held_.reset();
    sorter_->reset();
    FilteredSorting::reset();
  }

  [[nodiscard]] std::size_t latency_frames() const override { return sorter_->latency_frames(); }
  [[nodiscard]] std::size_t units() const override { return sorted_ ? sorted_->units.size() : 0; }
  [[nodiscard]] std::shared_ptr<const SortedUnits> sorted() const override { return sorted_; }

 private:
  void start(const SorterSetup& setup, std::function<void(Events)> receive) override;
  void learn(const Replay& replay, const Origin& origin);
  void learn_from_held();

  std::optional<Sorter> sorter_;
  std::shared_ptr<const SortedUnits> sorted_;
  std::size_t frames_to_hold_ = 0;
  std::shared_ptr<HeldSignal> held_;
};

void RecordedSorting::start(const SorterSetup& setup, std::function<void(Events)> receive) {
  sorter_.emplace(context_->stream, setup, std::move(receive));
  const Signal& signal = setup.signal;
  frames_to_hold_ = limits::held_bytes / sizeof(float) / signal.channels();
  if (const std::optional<double> calibration_s = plan_.settings.calibration_s) {
    frames_to_hold_ = std::max<std::int64_t>(signal.rate.frames(*calibration_s), 1);
    check_held_frames(fmt::format("calibration={}", *calibration_s), static_cast<double>(frames_to_hold_),
                      signal.channels());
  }
}

void RecordedSorting::learn(const Replay& replay, const Origin& origin) {
  const OpContext& context = *context_;
  tell_filtering();
  sorted_ = std::make_shared<const SortedUnits>(
      sorter_->learn(replay, origin, [&](const std::vector<Shank>& shanks) {
        return plan_.settings.follows_drift
                   ? learn_motion(replay, origin, context.input, shanks, context.stream, context.logger)
                   : std::vector<Motion>(shanks.size());
      }));
}

void RecordedSorting::learn_from_held() {
  std::shared_ptr<const HeldSignal> held = std::exchange(held_, nullptr);
  learn(Replay(*held, [held] { return held; }, "all"), {});
  held->play([&](const Block& block) { process(block); }, [&] { sorter_->drain(); });
}

void RecordedSorting::process(const Block& block) {
  const Origin& origin = *context_->origin;
  const bool learns_from_all = !plan_.settings.calibration_s;
  if (!sorted_ && !held_ && origin.replay && learns_from_all) learn(*origin.replay, origin);
  if (sorted_) {
    faults_->update(block.first_frame);
    return sorter_->push(block);
  }
  if (held_ && block.first_frame < held_->end_frame()) {
    // The stream has started anew, so all that came before is held.
    learn_from_held();
    sorter_->drain();
    return process(block);
  }
  if (!held_) held_ = std::make_shared<HeldSignal>(context_->stream, context_->input);
  const std::size_t room = frames_to_hold_ - held_->held_frames();
  held_->append(block.first(std::min(room, block.frames())));
  if (block.frames() < room || (block.frames() == room && learns_from_all)) return;
  if (learns_from_all) {
    fail(ErrorCode::settings,
         "its input cannot be read twice, and is longer than the {:.3g} s that it can hold; connect it to "
         "dspfilesrc through our own elements only, or set calibration to learn from the start alone",
         context_->input.rate.seconds(static_cast<std::int64_t>(frames_to_hold_)));
  }
  learn_from_held();
  if (block.frames() > room) process(block.after(room));
}

void RecordedSorting::drain(Ending ending) {
  if (held_ && ending == Ending::gap) return;
  if (held_) learn_from_held();
  sorter_->drain();
  if (ending != Ending::end_of_stream) return;
  faults_->report();
  sorter_->report();
}

}  // namespace

std::unique_ptr<FilteredSorting> FilteredSorting::for_recording(Plan plan) {
  return std::make_unique<RecordedSorting>(std::move(plan));
}

}  // namespace dsp
