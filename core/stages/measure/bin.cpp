// dspbin: counts events by channel or by unit in the windows of `windows.h`, and outputs the counts as a
// signal. The counts are running sums, to which each event is added once and from which it is subtracted
// once.
#include <algorithm>
#include <deque>
#include <optional>

#include "core/device/transfers.h"
#include "core/engine/windows.h"
#include "core/stages/base/event_op.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/measure/event_columns.h"

namespace dsp {
namespace {

class Bin final : public EventOp {
 public:
  struct Settings : WindowSettings {
    CountBy by = CountBy::channel;
  };

  Bin(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return grid_.window - 1; }
  [[nodiscard]] Response response() const override { return Response::of_measure(grid_.window); }
  void take(const Events& events, Output& output) override;
  void drain(Ending /*ending*/, Output& /*output*/) override { reset(); }
  void reset() override;

 private:
  WindowGrid grid_;
  EventColumns columns_;
  /// The events since the start of the latest window. The first `counted_` of them are included in `counts_`.
  std::deque<EventColumns::Hit> hits_;
  std::size_t counted_ = 0;
  std::vector<float> counts_;
  std::optional<std::int64_t> next_;
};

Bin::Bin(const OpContext& context, const Settings& settings)
    : EventOp(context), grid_(input().rate, settings), columns_(context, settings.by) {
  declared_output() = {grid_.rate, columns_.table()};
  reset();
}

void Bin::reset() {
  hits_.clear();
  counted_ = 0;
  counts_.assign(output().channels(), 0);
  next_.reset();
}

void Bin::take(const Events& events, Output& output) {
  if (!next_) next_ = grid_.first_from(events.first_frame);
  columns_.add_hits(events, hits_);
  const auto max_frames =
      static_cast<std::int64_t>(preferred_block_frames(counts_.size(), device().limits()));
  for (const std::int64_t end = grid_.first_unfinished(events.end_frame); *next_ < end;) {
    Block result = new_block(*next_, std::min(max_frames, end - *next_));
    std::vector<float> rows;
    for (; *next_ < result.end_frame(); ++*next_) {
      const std::int64_t start = grid_.start_of(*next_);
      for (;
           counted_ < hits_.size() && hits_[counted_].frame < start + static_cast<std::int64_t>(grid_.window);
           ++counted_)
        ++counts_[hits_[counted_].column];
      for (; counted_ > 0 && hits_.front().frame < start; --counted_, hits_.pop_front())
        --counts_[hits_.front().column];
      rows.insert(rows.end(), counts_.begin(), counts_.end());
    }
    write(stream(), rows, result.samples);
    output.put(std::move(result));
  }
}

OptionTable<Bin::Settings> bin_options() {
  using Settings = Bin::Settings;
  return join({choice("by", &Settings::by, count_by_choices(),
                      "Whether events are counted for each channel or for each sorted unit")},
              window_options<Settings>());
}

Stage<Bin> describe_bin() {
  return {{.name = "dspbin",
           .title = "Event counts",
           .category = StageSummary::Category::analyzer,
           .summary = "Counts the events in each time window, for each channel or unit, and outputs the "
                      "counts as a signal. Its windows line up with those of dspstats",
           .usage = "window=0.02",
           .ports = {.input = Port::events, .changes_channels = true, .changes_rate = true},
           .examples = {{.options = "window=0.002 hop=0.001", .down = 30, .window = 60, .channels = 5}}},
          bin_options()};
}

const Registration<describe_bin> bin_registration;

}  // namespace
}  // namespace dsp
