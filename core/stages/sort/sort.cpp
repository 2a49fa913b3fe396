// dspsort: sorts spikes into units. It filters its input with a chain of its own, and gives that to `Sorter`.
//
// The sorter reads the filtered signal several times before the first spike comes out. If the input cannot be
// replayed, the stage holds its first part in host memory, and replays that.
#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/engine/chain.h"
#include "core/engine/input_port.h"
#include "core/engine/stage.h"
#include "core/sort/sorter.h"
#include "core/stages/base/fault_screen.h"
#include "core/stages/sort/held_signal.h"
#include "core/stages/sort/motion_learner.h"
#include "core/stages/sort/outage_eraser.h"

namespace dsp {
namespace {

enum class SortReference { automatic, median, none };

struct SortSettings {
  std::filesystem::path model;
  double highpass_hz = 300;
  SortReference reference = SortReference::automatic;
  bool follows_drift = true;
  std::optional<double> calibration_s;
};

/// The stages that come before the sorter.
struct SortPreprocessing {
  /// A spike must not move the median much, since that would spread it to all channels in a way that no
  /// template can follow. So it may cover at most a fifth of the electrodes.
  static bool suits_median(const ChannelTable& table) {
    const auto active = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_active));
    const auto is_referenced = [](const Channel& channel) {
      return channel.median_size != 0 || channel.is_whitened;
    };
    if (active < 16 || active > max_neighbours || std::ranges::any_of(table, is_referenced)) return false;
    const auto is_placed = [](const Channel& channel) {
      return !channel.is_active() || channel.position || channel.group;
    };
    return std::ranges::all_of(table, is_placed) &&
           5 * std::ranges::max(neighbours_within(table, 100), {}, &Neighbourhoods::value_type::size)
                       .size() <=
               active;
  }

  SortPreprocessing(const SortSettings& settings, const ChannelTable& table)
      : highpass_hz(settings.highpass_hz) {
    takes_median = settings.reference == SortReference::automatic
                       ? suits_median(table)
                       : settings.reference == SortReference::median;
    if (!settings.model.empty()) {
      const std::vector<double> saved = Sorter::preprocessing_of(settings.model, 2);
      std::tie(highpass_hz, takes_median) = std::pair(saved[0], saved[1] != 0);
    }
    std::vector<std::string> texts;
    if (std::ranges::any_of(table, [](const Channel& channel) { return channel.delay_s != 0; }))
      texts.emplace_back("dspphaseshift");
    if (highpass_hz > 0)
      texts.push_back(fmt::format("dspiir highpass={} order=3 zero-phase=true", highpass_hz));
    if (takes_median) texts.emplace_back("dspreference statistic=median");
    line = fmt::format("{}", fmt::join(texts, " ! "));
  }

  [[nodiscard]] std::vector<StageSpec> stages() const {
    std::vector<StageSpec> all = line.empty() ? std::vector<StageSpec>() : parse_launch_line(line);
    all.push_back(outage_eraser());
    return all;
  }
  [[nodiscard]] std::vector<double> numbers() const { return {highpass_hz, takes_median ? 1.0 : 0.0}; }

  double highpass_hz;
  bool takes_median;
  std::string line;
};

/// What dspsort does with the filtered signal.
class FilteredSorting final : public InputPort::Receiver {
 public:
  FilteredSorting(const SortSettings& settings, const SortPreprocessing& preprocessing)
      : settings_(settings), preprocessing_(preprocessing) {}

  void begin(const OpContext& context) override;
  void process(const Block& block) override;
  void drain(Ending ending) override;
  void reset() override;
  [[nodiscard]] bool has_use_for_faults() const override { return true; }
  void take_faults(const Faults& faults) override {
    context_->faults->insert(context_->faults->end(), faults.list.begin(), faults.list.end());
  }

  [[nodiscard]] std::size_t latency_frames() const { return sorter_->latency_frames(); }

  /// Where the spikes go during the next calls.
  Output* output = nullptr;
  /// Null until the sorter has learned.
  std::shared_ptr<const SortedUnits> sorted;

 private:
  void learn(const Replay& replay, const Origin& origin);
  void learn_from_held();

  const SortSettings& settings_;
  const SortPreprocessing& preprocessing_;
  std::optional<OpContext> context_;
  std::optional<FaultScreen> faults_;
  std::optional<Sorter> sorter_;
  std::size_t frames_to_hold_ = 0;
  std::shared_ptr<HeldSignal> held_;
};

constexpr double live_sort_calibration_s = 60;

void FilteredSorting::begin(const OpContext& context) {
  if (sorter_) return;
  faults_.emplace(context_.emplace(context), true);
  const Signal& signal = context.input;
  sorter_.emplace(
      context.stream,
      Sorter::Setup{signal, settings_.model, preprocessing_.numbers(), context.is_live, context.logger},
      [this](Events events) {
        faults_->sift(events, {});
        output->put(std::move(events));
      });
  frames_to_hold_ = limits::held_bytes / sizeof(float) / signal.channels();
  if (settings_.calibration_s) {
    frames_to_hold_ = std::max<std::int64_t>(signal.rate.frames(*settings_.calibration_s), 1);
    check_held_frames(fmt::format("calibration={}", *settings_.calibration_s),
                      static_cast<double>(frames_to_hold_), signal.channels());
  } else if (context.is_live) {
    frames_to_hold_ = std::min<std::size_t>(frames_to_hold_, signal.rate.frames(live_sort_calibration_s));
  }
}

void FilteredSorting::learn(const Replay& replay, const Origin& origin) {
  const OpContext& context = *context_;
  context.logger.inform(preprocessing_.line.empty() ? "sorts the signal as it comes"
                                                    : "filters with " + preprocessing_.line);
  SortedUnits learned = sorter_->learn(replay, origin, [&](const std::vector<Shank>& shanks) {
    return settings_.follows_drift
               ? learn_motion(replay, origin, context.input, shanks, context.stream, context.logger)
               : std::vector<Motion>(shanks.size());
  });
  learned.preprocessing = preprocessing_.line;
  sorted = std::make_shared<const SortedUnits>(std::move(learned));
}

void FilteredSorting::learn_from_held() {
  std::shared_ptr<const HeldSignal> held = std::exchange(held_, nullptr);
  learn(Replay(*held, [held] { return held; }, "all"), {});
  if (context_->is_live) {
    return context_->logger.inform(
        fmt::format("calibrated on the first {:.3g} s, which were dropped because the stream is live",
                    context_->input.rate.seconds(static_cast<std::int64_t>(held->held_frames()))));
  }
  held->play([&](const Block& block) { process(block); }, [&] { sorter_->drain(); });
}

void FilteredSorting::process(const Block& block) {
  const Origin& origin = *context_->origin;
  if (!sorted && !held_ && origin.replay && !settings_.calibration_s && !context_->is_live)
    learn(*origin.replay, origin);
  if (sorted) {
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
  if (block.frames() <= room && (block.frames() < room || (!settings_.calibration_s && !context_->is_live)))
    return;
  if (!settings_.calibration_s && !context_->is_live) {
    fail(ErrorCode::settings,
         "its input cannot be read twice, and is longer than the {:.3g} s that it can hold; connect it to "
         "dspfilesrc through "
         "our own elements only, or set calibration to learn from the start alone",
         context_->input.rate.seconds(static_cast<std::int64_t>(frames_to_hold_)));
  }
  learn_from_held();
  if (block.frames() > room) process(block.after(room));
}

void FilteredSorting::drain(Ending ending) {
  if (held_ && ending == Ending::gap) return;
  if (held_) learn_from_held();
  sorter_->drain();
  if (ending != Ending::end_of_stream) return;
  faults_->report();
  sorter_->report();
}

void FilteredSorting::reset() {
  held_.reset();
  sorter_->reset();
  faults_->reset();
  context_->faults->clear();
}

class Sort final : public Op {
 public:
  using Settings = SortSettings;

  Sort(const OpContext& context, Settings settings)
      : Op(context),
        settings_(std::move(settings)),
        preprocessing_(settings_, input().table),
        sorting_(settings_, preprocessing_),
        port_(stream(), context.logger, sorting_),
        chain_(preprocessing_.stages(), stream(), context.logger, port_) {
    chain_.configure({input(), SampleFormat::f32, {}, context.is_live});
  }

  static bool wants_faults(const Settings& /*settings*/) { return true; }

  [[nodiscard]] std::string more_fields() const override { return std::string(sorted_spike_fields); }
  [[nodiscard]] std::size_t units() const override {
    return sorting_.sorted ? sorting_.sorted->units.size() : 0;
  }
  [[nodiscard]] std::size_t latency_frames() const override {
    return input().rate.frames(chain_.latency_s()) + sorting_.latency_frames();
  }
  [[nodiscard]] std::any model() const override { return sorting_.sorted; }

  void process(const Block& block, Output& output) override {
    sorting_.output = &output;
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
    sorting_.output = &output;
    if (!context().faults->empty()) chain_.note({input().channels(), std::exchange(*context().faults, {})});
    chain_.end_segment(ending);
  }
  void reset() override { chain_.flush(); }

 private:
  Settings settings_;
  SortPreprocessing preprocessing_;
  FilteredSorting sorting_;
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
                  "the signal, "
                  "learns the units from the whole recording, and outputs each spike with its unit",
       .ports = {.output = Port::events, .reads_faults = true},
       .examples = {{.options = "calibration=0.02 highpass=1500", .has_unique_result = false}}},
      {text("model", &SortSettings::model,
            "A folder that gst-dsp-sort has written for an earlier recording with the same sites. Its units "
            "are used, "
            "with their numbers and any curation from Phy, and so is its filter. No new units are learned"),
       number("highpass", &SortSettings::highpass_hz, {0, 2000},
              "Corner frequency of the zero-phase high-pass that is applied first, in Hz. 0 means none, for "
              "a signal "
              "that is already filtered"),
       choice("reference", &SortSettings::reference, references,
              "The reference that is applied after the high-pass"),
       flag(
           "drift", &SortSettings::follows_drift,
           "Whether to estimate the drift, and let the templates follow it. It needs a shank of close sites"),
       number("calibration", &SortSettings::calibration_s, {0, 1e9},
              "Learn only from this many seconds at the start of the stream; drift after that is not "
              "followed. From a "
              "file, this part is held back and then sorted too. In a live stream it is dropped. If it is "
              "not set, the "
              "element learns from the whole recording, or from the first 60 s of a live stream")
           .reads_as(live_sort_calibration_s)}};
}

const Registration<describe_sort> sort_registration;

}  // namespace
}  // namespace dsp
