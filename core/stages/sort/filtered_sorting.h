// What dspsort does with the signal once it has filtered it: one way for recordings, and one for live
// streams.
#pragma once

#include "core/engine/input_port.h"
#include "core/signal/sorted_units.h"
#include "core/sort/live_sorter.h"
#include "core/stages/base/fault_screen.h"

namespace dsp {

class FilteredSorting : public InputPort::Receiver {
 public:
  struct Plan {
    std::filesystem::path model;
    sorting::Filtering filtering;
    /// The stages of that filtering, in gst-launch's syntax.
    std::string line;
    LiveSorter::Settings settings;
  };

  static std::unique_ptr<FilteredSorting> for_recording(Plan plan);
  /// `losses` are those of the stage's input.
  static std::unique_ptr<FilteredSorting> for_live_stream(Plan plan, std::shared_ptr<const Losses> losses);

  void begin(const OpContext& context) final {
    if (context_) return;
    faults_.emplace(context_.emplace(context), true);
    start({context.input, plan_.model, plan_.filtering, context.logger, plan_.line}, [this](Events events) {
      output->note(faults_->sift(events, {}));
      output->put(std::move(events));
    });
  }
  [[nodiscard]] bool has_use_for_faults() const final { return true; }
  void take_faults(const Faults& faults) final {
    context_->faults->insert(context_->faults->end(), faults.list.begin(), faults.list.end());
  }
  void reset() override {
    faults_->reset();
    context_->faults->clear();
  }

  /// These are as in `Op`.
  [[nodiscard]] virtual std::size_t latency_frames() const = 0;
  [[nodiscard]] virtual std::size_t units() const = 0;
  /// Null until the sorter has learned.
  [[nodiscard]] virtual std::shared_ptr<const SortedUnits> sorted() const = 0;

  /// Where the spikes go during the next calls.
  Output* output = nullptr;

 protected:
  explicit FilteredSorting(Plan plan) : plan_(std::move(plan)) {}

  virtual void start(const SorterSetup& setup, std::function<void(Events)> receive) = 0;
  void tell_filtering() const {
    context_->logger.inform(plan_.line.empty() ? "sorts the signal as it comes"
                                               : "filters with " + plan_.line);
  }

  Plan plan_;
  std::optional<OpContext> context_;
  std::optional<FaultScreen> faults_;
};

}  // namespace dsp
