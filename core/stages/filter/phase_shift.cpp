// dspphaseshift: delays each channel by its ADC delay, which aligns the channels in time, plus any delay that
// the user adds. It matches SpikeInterface's `phase_shift`.
//
// The whole frames of a delay are a shifted copy. The remaining fraction is a windowed-sinc filter, which can
// stream, unlike SpikeInterface's FFT.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/fractional_delay.h"
#include "core/engine/stage.h"
#include "core/io/file/parameter_file.h"
#include "core/primitives/convolver.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class PhaseShift final : public SlidingOp {
 public:
  struct Settings {
    int taps = 24;
    std::string delays;
    ArraySource delays_file;
    bool operator==(const Settings&) const = default;
  };

  PhaseShift(const OpContext& context, const Settings& settings);

  /// Applies new delays from the next output frame. If they need a larger halo, the filter restarts as at a
  /// gap.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;
  [[nodiscard]] Response response() const override;

 private:
  void slide(const Block& window, const Block& result) override;
  /// Each channel's total delay, in frames.
  [[nodiscard]] std::vector<double> delays_of(const Settings& settings) const;
  [[nodiscard]] Halo halo_for(const std::vector<double>& delays) const;
  void make_room(const std::vector<double>& delays);
  void use(const std::vector<double>& delays);

  Settings settings_;
  Convolver convolver_;
  ColumnCopier shifter_;
  Pool shifted_;
  /// The frames to skip at the start of a window, if that number is the same for all channels. No shifted
  /// copy is then needed.
  std::optional<std::size_t> common_skip_;
  /// New delays that need a larger halo. They wait here until the next block drains the history.
  std::optional<std::vector<double>> waiting_;
};

/// Spare history for delays that grow. Sound travels about 3 m in this time, so steering a microphone beam
/// with positive delays does not restart the filter.
constexpr double steering_room_s = 0.01;

std::size_t checked_taps(int taps) {
  if (taps < 2 || taps > limits::fir_taps || taps % 2 != 0) {
    fail(ErrorCode::settings, "taps={} is not an even number from 2 to {}", taps, limits::fir_taps);
  }
  return taps;
}

/// Records which channels were sampled at the same moment, before their delays are set to 0. `dspreference
/// scope=adc` needs that.
void record_adc_slots(ChannelTable& table) {
  std::set<double> delays;
  for (const Channel& channel : table) delays.insert(channel.delay_s);
  if (delays.size() < 2) return;
  const std::vector sorted(delays.begin(), delays.end());
  for (Channel& channel : table)
    channel.adc_slot = std::ranges::lower_bound(sorted, channel.delay_s) - sorted.begin();
}

PhaseShift::PhaseShift(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      convolver_(context, checked_taps(settings.taps)),
      shifter_(stream()),
      shifted_(device()) {
  record_adc_slots(declared_output().table);
  for (Channel& channel : declared_output().table) channel.delay_s = 0;
  const std::vector<double> delays = delays_of(settings);
  const bool is_steered = !settings.delays.empty() || !settings.delays_file.empty();
  if (is_steered || std::ranges::any_of(delays, [](double delay) { return delay != 0; })) make_room(delays);
}

std::vector<double> PhaseShift::delays_of(const Settings& settings) const {
  std::vector<double> delays = channel_values("delays", settings.delays, settings.delays_file, input().table);
  delays.resize(input().channels());
  for (std::size_t index = 0; const Channel& channel : input().table) {
    double& delay = delays[index++];
    const double seconds = channel.kind == ChannelKind::digital ? 0 : delay + channel.delay_s;
    delay = seconds * input().rate.hz();
    check_held_frames(fmt::format("a delay of {} s", seconds), 8 * std::abs(delay), input().channels());
  }
  return delays;
}

// Undoing the ADC's delays puts the samples at their true times, so only the user's delays count.
Response PhaseShift::response() const {
  if (!history()) return {};
  const std::vector<double> delays =
      channel_values("delays", settings_.delays, settings_.delays_file, input().table);
  return {static_cast<double>(settings_.taps),
          delays.empty() ? 0 : std::ranges::max(delays) * input().rate.hz()};
}

Halo PhaseShift::halo_for(const std::vector<double>& delays) const {
  const auto [minimum, maximum] = std::ranges::minmax(delays);
  Halo halo = convolver_.halo(true, PadMode::nearest);
  halo.before += static_cast<std::size_t>(std::max(std::floor(maximum), 0.0));
  halo.after += static_cast<std::size_t>(std::max(-std::floor(minimum), 0.0));
  return halo;
}

void PhaseShift::make_room(const std::vector<double>& delays) {
  Halo halo = halo_for(delays);
  if (!settings_.delays.empty() || !settings_.delays_file.empty())
    halo.before += std::max<std::size_t>(halo.before, input().rate.frames(steering_room_s));
  // The halo never shrinks, so delays that swing back and forth soon stop restarting the filter.
  if (history()) {
    halo.before = std::max(halo.before, history()->halo().before);
    halo.after = std::max(halo.after, history()->halo().after);
  }
  slide_with(halo, fmt::format("taps={} with these delays", settings_.taps));
  use(delays);
}

void PhaseShift::use(const std::vector<double>& delays) {
  std::map<double, std::vector<double>> by_fraction;
  std::vector<std::vector<double>> filters;
  std::vector<ColumnCopier::Column> columns;
  const auto spare = static_cast<double>(history()->halo().before - halo_for({0}).before);
  for (const double delay : delays) {
    const double whole = std::floor(delay);
    std::vector<double>& shared = by_fraction[delay - whole];
    if (shared.empty()) shared = fractional_delay(settings_.taps, delay - whole);
    filters.emplace_back(shared.rbegin(), shared.rend());
    columns.push_back({word(columns.size()), word(spare - whole)});
  }
  convolver_.set(filters);
  const auto [minimum, maximum] = std::ranges::minmax(columns, {}, &ColumnCopier::Column::frames_skipped);
  common_skip_ =
      minimum.frames_skipped == maximum.frames_skipped ? std::optional(minimum.frames_skipped) : std::nullopt;
  shifter_.set(columns);
}

void PhaseShift::update(const Settings& settings) {
  if (settings == settings_) return;
  std::vector<double> delays = delays_of(settings);
  settings_ = settings;
  waiting_.reset();
  const Halo needed = halo_for(delays);
  if (history() && needed.before <= history()->halo().before && needed.after <= history()->halo().after)
    return use(delays);
  waiting_ = std::move(delays);
}

void PhaseShift::process(const Block& block, Output& output) {
  if (const auto delays = std::exchange(waiting_, std::nullopt)) {
    drain(Ending::gap, output);
    make_room(*delays);
  }
  SlidingOp::process(block, output);
}

void PhaseShift::slide(const Block& window, const Block& result) {
  if (common_skip_) return convolver_.run(window.after(*common_skip_), result);
  const Block shifted{shifted_.take<float>((result.frames() + halo_for({0}).frames()) * window.channels),
                      window.channels};
  shifter_.copy(window, shifted);
  convolver_.run(shifted, result);
}

OptionTable<PhaseShift::Settings> phase_shift_options() {
  using Settings = PhaseShift::Settings;
  return {
      number("taps", &Settings::taps, {2, limits::fir_taps},
             "Length of the interpolation filter, a windowed sinc, in frames. It must be even. With 24, the "
             "error is within 0.1% for frequencies up to 0.4 times the sampling rate"),
      text("delays", &Settings::delays,
           "Delays to add to the ADC delays, in seconds: one value for all channels, or a list with one for "
           "each. A negative delay advances the channel, which adds latency")
          .changeable(When::playing),
      array("delays-file", &Settings::delays_file,
            "A .npy or text file with one delay for each channel, in seconds, to use instead of delays")
          .changeable(When::playing),
  };
}

Stage<PhaseShift> describe_phase_shift() {
  return {{.name = "dspphaseshift",
           .title = "Fractional delays",
           .summary = "Aligns channels that a multiplexed ADC sampled one after another, as on Neuropixels "
                      "probes, using the ADC delays in the channel table. It can also delay each channel by "
                      "a time that you give",
           .examples = {{"", "adc"},
                        {.options = "delays=-0.0001",
                         .label = "steered",
                         .live_texts = {{"delays", "-0.0005"}}}}},
          phase_shift_options()};
}

const Registration<describe_phase_shift> phase_shift_registration;

}  // namespace
}  // namespace dsp
