// dspepoch: cuts a window around each marker and subtracts its baseline, as MNE's `Epochs` does.
#include "core/device/transfers.h"
#include "core/engine/frame_queue.h"
#include "core/engine/stage.h"
#include "core/stages/base/epoch_op.h"

namespace dsp {
namespace {

class EpochCutter final : public EpochOp {
 public:
  struct Settings : EpochSettings {
    bool has_baseline = true;
    std::optional<double> baseline_start_s, baseline_stop_s;
    double reject = 0;
  };

  EpochCutter(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;

 private:
  bool cut(std::int64_t frame, Epoch& epoch) override;
  void forget_input() override { frames_.clear(); }
  void mark_losses(std::int64_t first_frame, Epoch& epoch) const;
  void subtract_baseline(Epoch& epoch) const;
  [[nodiscard]] bool is_too_large(const Epoch& epoch) const;

  /// The rows of a window. It is empty if there is no baseline.
  FrameSpan baseline_;
  double reject_;
  FrameQueue frames_;
};

EpochPlan plan_of_cuts(const Signal& input, const EpochCutter::Settings& settings) {
  const FrameSpan reach{nearest_frame(-settings.before_s, input.rate),
                        nearest_frame(settings.after_s, input.rate) + 1};
  if (reach.end <= reach.first)
    fail(ErrorCode::settings, "after={} ends the window before before={} starts it", settings.after_s,
         settings.before_s);
  return {reach,
          static_cast<std::size_t>(reach.end - reach.first),
          input.channels(),
          input.rate.seconds(reach.first),
          input.rate.seconds(1),
          settings.output.value_or(EpochOutput::single)};
}

FrameSpan baseline_rows(FrameSpan reach, Rate rate, const EpochCutter::Settings& settings) {
  const bool is_given = settings.baseline_start_s || settings.baseline_stop_s;
  if (!settings.has_baseline || (!is_given && reach.first >= 0)) return {};
  const double stop_s = settings.baseline_stop_s.value_or(std::min(0.0, rate.seconds(reach.end - 1)));
  const auto last_until = [&](double time_s) {
    return static_cast<std::int64_t>(std::floor(time_s * rate.hz() + 1e-6));
  };
  const FrameSpan wanted{settings.baseline_start_s ? -last_until(-*settings.baseline_start_s) : reach.first,
                         last_until(stop_s) + 1};
  // A baseline that has the window's own times may miss it by a frame, through rounding.
  const FrameSpan rows{std::max(wanted.first, reach.first) - reach.first,
                       std::min(wanted.end, reach.end) - reach.first};
  if (wanted.first < reach.first - 1 || wanted.end > reach.end + 1 || rows.end <= rows.first) {
    fail(ErrorCode::settings,
         "the baseline from {:.6g} to {:.6g} s is empty, or not within the window from {:.6g} to {:.6g} s; "
         "times before the event are negative",
         rate.seconds(wanted.first), stop_s, rate.seconds(reach.first), rate.seconds(reach.end - 1));
  }
  return rows;
}

EpochCutter::EpochCutter(const OpContext& context, const Settings& settings)
    : EpochOp(context, settings, plan_of_cuts(context.input, settings)),
      baseline_(baseline_rows(plan().reach, input().rate, settings)),
      reject_(settings.reject),
      frames_(stream(), input().channels()) {
  check_held_frames(fmt::format("before={} with after={}", settings.before_s, settings.after_s),
                    2 * static_cast<double>(static_cast<std::int64_t>(latency_frames()) - first_needed()),
                    input().channels());
}

void EpochCutter::process(const Block& block, Output& output) {
  frames_.append(block);
  advance({block.first_frame, block.end_frame()}, output);
  frames_.keep_last(std::min<std::size_t>(frames_.frames(), block.end_frame() - first_needed()));
}

bool EpochCutter::cut(std::int64_t frame, Epoch& epoch) {
  const Block all = frames_.all(),
              window = all.part(frame + plan().reach.first - all.first_frame, plan().rows);
  read_bytes(stream(), window.samples.as<std::byte>(), std::as_writable_bytes(std::span(epoch.values)));
  mark_losses(window.first_frame, epoch);
  if (reject_ > 0 && is_too_large(epoch)) return false;
  if (baseline_.end > baseline_.first) subtract_baseline(epoch);
  return true;
}

void EpochCutter::mark_losses(std::int64_t first_frame, Epoch& epoch) const {
  const std::size_t channels = input().channels();
  for (const Fault& loss : losses().list()) {
    const FrameSpan lost = frames_of(loss, input().rate);
    const std::int64_t end_row = std::min(lost.end - first_frame, static_cast<std::int64_t>(plan().rows));
    const bool is_on_all = loss.channel == Fault::all_channels;
    for (std::int64_t row = std::max<std::int64_t>(lost.first - first_frame, 0); row < end_row; ++row)
      std::fill_n(&epoch.is_lost[row * channels + (is_on_all ? 0 : loss.channel)], is_on_all ? channels : 1,
                  1);
  }
}

bool EpochCutter::is_too_large(const Epoch& epoch) const {
  const std::size_t channels = input().channels();
  std::vector<float> lowest(channels, HUGE_VALF), highest(channels, -HUGE_VALF);
  for (std::span row = epoch.values; !row.empty(); row = row.subspan(channels)) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      lowest[channel] = std::min(lowest[channel], row[channel]);
      highest[channel] = std::max(highest[channel], row[channel]);
    }
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (input().table[channel].is_active() && highest[channel] - lowest[channel] > reject_) return true;
  }
  return false;
}

void EpochCutter::subtract_baseline(Epoch& epoch) const {
  const std::size_t channels = input().channels();
  // A channel whose baseline was lost falls back on what stands in for it, and then counts as lost itself.
  std::vector<double> sums(channels), counts(channels), levels(channels);
  for (std::size_t at = baseline_.first * channels; at < baseline_.end * channels; at += channels) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const double weight = epoch.is_lost[at + channel] != 0 ? 0 : 1;
      sums[channel] += weight * epoch.values[at + channel];
      counts[channel] += weight;
    }
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (input().table[channel].kind == ChannelKind::digital) continue;
    levels[channel] = counts[channel] > 0 ? sums[channel] / counts[channel]
                                          : epoch.values[baseline_.first * channels + channel];
    for (std::size_t row = 0; counts[channel] == 0 && row < plan().rows; ++row)
      epoch.is_lost[row * channels + channel] = 1;
  }
  for (std::span row = epoch.values; !row.empty(); row = row.subspan(channels)) {
    for (std::size_t channel = 0; channel < channels; ++channel)
      row[channel] = static_cast<float>(row[channel] - levels[channel]);
  }
}

OptionTable<EpochCutter::Settings> cutter_options() {
  using Settings = EpochCutter::Settings;
  const auto has_baseline = [](const Settings& set) { return set.has_baseline; };
  const OptionTable<EpochSettings> shared = epoch_options(EpochOutput::single);
  return join<Settings>(
      {shared.begin(), shared.end()},
      {flag("baseline", &Settings::has_baseline,
            "Whether to subtract each channel's mean over the baseline. A window that does not start before "
            "its "
            "event has no baseline, unless you give its times"),
       number("baseline-start", &Settings::baseline_start_s, {-1e6, 1e6},
              "Start of the baseline, in seconds after the event. If it is not set, it is the window's start")
           .only_with("baseline=true", has_baseline),
       number("baseline-stop", &Settings::baseline_stop_s, {-1e6, 1e6},
              "End of the baseline, in seconds after the event")
           .only_with("baseline=true", has_baseline),
       number(
           "reject", &Settings::reject, {0, 1e30},
           "A window is left out if a usable electrode's peak-to-peak amplitude in it exceeds this, in the "
           "signal's unit. 0 means no limit")});
}

Stage<EpochCutter> describe_epoch() {
  return {{.name = "dspepoch",
           .title = "Epochs",
           .category = StageSummary::Category::analyzer,
           .summary = "Cuts a window around each event and subtracts its baseline. It puts out the single "
                      "epochs, or their mean and spread for each code",
           .usage = "times=0.5 before=0.1 after=0.3 output=mean",
           .ports = {.output = Port::events, .takes_markers = true},
           .examples = {{"times=0.01,0.011,0.08 before=0.001 after=0.002", "single"},
                        {"times=0.08,0.081 before=0.001 after=0.002 output=running", "running"}}},
          cutter_options()};
}

const Registration<describe_epoch> epoch_registration;

}  // namespace
}  // namespace dsp
