// dspsort: sorts spikes into units. It filters its input with a chain of its own, and gives that to a
// `FilteredSorting`.
#include <fmt/ranges.h>

#include "core/design/spatial/neighbourhoods.h"
#include "core/engine/chain.h"
#include "core/engine/stage.h"
#include "core/stages/sort/filtered_sorting.h"
#include "core/stages/sort/outage_eraser.h"

namespace dsp {
namespace {

using sorting::Filtering;

enum class SortReference { automatic, median, none };

struct SortSettings {
  std::filesystem::path model;
  double highpass_hz = 300;
  SortReference reference = SortReference::automatic;
  bool follows_drift = true;
  std::optional<double> calibration_s;
  std::optional<std::size_t> max_units;
};

/// A spike must not move the median much, since that would spread it to all channels in a way that no
/// template can follow. So it may cover at most a fifth of the electrodes.
bool suits_median(const ChannelTable& table) {
  const auto active = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_active));
  const auto is_referenced = [](const Channel& channel) {
    return channel.median_size != 0 || channel.is_whitened;
  };
  if (active < 16 || active > max_neighbours || std::ranges::any_of(table, is_referenced)) return false;
  const auto is_placed = [](const Channel& channel) {
    return !channel.is_active() || channel.position || channel.group;
  };
  return std::ranges::all_of(table, is_placed) &&
         5 * std::ranges::max(neighbours_within(table, 100), {}, &Neighbourhoods::value_type::size).size() <=
             active;
}

FilteredSorting::Plan sorting_plan(const SortSettings& settings, const OpContext& context) {
  const ChannelTable& table = context.input.table;
  const auto* const earlier = std::any_cast<std::shared_ptr<const SortedUnits>>(&context.predecessor);
  Filtering filtering{settings.highpass_hz, settings.reference == SortReference::automatic
                                                ? suits_median(table)
                                                : settings.reference == SortReference::median};
  if (!settings.model.empty()) filtering = sorting::stored_filtering(settings.model);
  filtering.is_causal = filtering.is_causal || context.is_live;
  std::vector<std::string> texts;
  if (std::ranges::any_of(table, [](const Channel& channel) { return channel.delay_s != 0; }))
    texts.emplace_back("dspphaseshift");
  if (filtering.highpass_hz > 0) {
    texts.push_back(filtering.is_causal ? fmt::format("dspiir highpass={} order={}", filtering.highpass_hz,
                                                      Filtering::causal_order)
                                        : fmt::format("dspiir highpass={} order={} zero-phase=true",
                                                      filtering.highpass_hz, Filtering::zero_phase_order));
  }
  if (filtering.takes_median) texts.emplace_back("dspreference statistic=median");
  return {settings.model,
          filtering,
          fmt::format("{}", fmt::join(texts, " ! ")),
          {settings.calibration_s, settings.follows_drift, settings.max_units,
           earlier && *earlier ? (*earlier)->units.size() : 0}};
}

std::vector<StageSpec> stages_before_sorter(const std::string& line) {
  std::vector<StageSpec> all = line.empty() ? std::vector<StageSpec>() : parse_launch_line(line);
  all.push_back(outage_eraser());
  return all;
}

class Sort final : public Op {
 public:
  using Settings = SortSettings;

  Sort(const OpContext& context, const Settings& settings) : Sort(context, sorting_plan(settings, context)) {}

  static bool wants_faults(const Settings& /*settings*/) { return true; }

  [[nodiscard]] std::string more_fields() const override { return std::string(sorted_spike_fields); }
  [[nodiscard]] std::size_t units() const override { return sorting_->units(); }
  [[nodiscard]] std::size_t latency_frames() const override {
    return input().rate.frames(chain_.latency_s()) + sorting_->latency_frames();
  }
  [[nodiscard]] std::any model() const override { return sorting_->sorted(); }
  bool take_news() override {
    return std::exchange(told_, sorting_->sorted().get()) != sorting_->sorted().get();
  }

  void process(const Block& block, Output& output) override {
    sorting_->output = &output;
    if (!std::exchange(has_origin_, true)) {
      // This stage's own port looks for faults, if none upstream does.
      Origin origin = *context().origin;
      origin.is_watched = true;
      chain_.set_origin(origin);
    }
    if (!context().faults->empty()) chain_.note({input().channels(), std::exchange(*context().faults, {})});
    chain_.push({block.first_frame, block.samples.as<std::byte>(), {}, true});
  }
  void drain(Ending ending, Output& output) override {
    sorting_->output = &output;
    if (!context().faults->empty()) chain_.note({input().channels(), std::exchange(*context().faults, {})});
    chain_.end_segment(ending);
  }
  void reset() override { chain_.flush(); }

 private:
  Sort(const OpContext& context, const FilteredSorting::Plan& plan)
      : Op(context),
        sorting_(context.is_live ? FilteredSorting::for_live_stream(plan, context.losses)
                                 : FilteredSorting::for_recording(plan)),
        port_(stream(), context.logger, *sorting_),
        chain_(stages_before_sorter(plan.line), stream(), context.logger, port_) {
    chain_.configure({input(), SampleFormat::f32, {}, context.is_live});
  }

  std::unique_ptr<FilteredSorting> sorting_;
  const SortedUnits* told_ = nullptr;
  InputPort port_;
  Chain chain_;
  bool has_origin_ = false;
};

Stage<Sort> describe_sort() {
  const Choices references{
      "SortReference",
      {{SortReference::automatic, "auto",
        "The median, if there are at least 16 usable electrodes, at most a fifth of them lie within 100 "
        "micrometres of any one, and no stage has referenced or whitened them"},
       {SortReference::median, "median", "Subtract the median of all usable electrodes"},
       {SortReference::none, "none", "Subtract nothing"}}};
  return {
      {.name = "dspsort",
       .title = "Spike sorter",
       .category = StageSummary::Category::analyzer,
       .summary = "Sorts the spikes of a raw recording into units, also while the tissue drifts. It filters "
                  "the signal, learns the units, and outputs each spike with its unit. In a live stream it "
                  "does so within 3 ms, and goes on learning",
       .ports = {.output = Port::events, .reads_faults = true},
       .examples = {{.options = "calibration=0.02 highpass=1500", .has_unique_result = false}}},
      {text("model", &SortSettings::model,
            "A folder that gst-dsp-sort has written for an earlier recording with the same sites. Its units "
            "are used, with their numbers and any curation from Phy, and so is its filter. New units are "
            "learned only in a live stream"),
       number("highpass", &SortSettings::highpass_hz, {0, 2000},
              "Corner frequency of the high-pass that is applied first, in Hz. It is causal in a live "
              "stream, and otherwise zero-phase. 0 means none, for a signal that is already filtered"),
       choice("reference", &SortSettings::reference, references,
              "The reference that is applied after the high-pass"),
       flag(
           "drift", &SortSettings::follows_drift,
           "Whether to estimate the drift, and let the templates follow it. It needs a shank of close sites"),
       number("calibration", &SortSettings::calibration_s, {0, 1e9},
              "In a recording: learn only from this many seconds at its start, and not from all of it; drift "
              "after that is not followed. In a live stream: the seconds from which the first units are "
              "learned, which are dropped. That is 20 s unless it is set, or 5 s with a model")
           .reads_as(20),
       number("max-units", &SortSettings::max_units, {0, 16384},
              "In a live stream: new units get only numbers below this, so with 0 there are none beyond a "
              "model's. If it is not set, there is room for 64 new units, and 4 more for each electrode")}};
}

const Registration<describe_sort> sort_registration;

}  // namespace
}  // namespace dsp
