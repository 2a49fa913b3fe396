// Delays each channel by a time of its own: the one at which its ADC sampled it, which aligns the channels
// like SpikeInterface's `phase_shift`, and any that the user adds.
//
// Whole frames are a copy. The fraction that remains takes a windowed sinc in place of an FFT, so that it
// streams.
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
    /// Even.
    int taps = 24;
    /// In seconds: one for each channel or one for all, from a list or a file. They may be negative.
    std::string delays;
    ArraySource delays_file;
    bool operator==(const Settings&) const = default;
  };

  PhaseShift(const OpContext& context, const Settings& settings);

  /// The next frame out has the new delays. If they reach further than the history does, it starts again.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;

 private:
  void slide(const Block& window, const Block& result) override;
  /// In frames.
  [[nodiscard]] std::vector<double> delays_of(const Settings& settings) const;
  [[nodiscard]] Halo halo_for(const std::vector<double>& delays) const;
  void make_room(const std::vector<double>& delays);
  void use(const std::vector<double>& delays);

  Settings settings_;
  Convolver convolver_;
  ColumnCopier shifter_;
  Pool shifted_;
  /// The frames of a window that come before those of the convolution, if that is the same for all channels.
  std::optional<std::size_t> common_skip_;
  /// From an update, until the history has been drained for them.
  std::optional<std::vector<double>> waiting_;
};

/// Sound travels some 3 m in this time, so steering a beam with delays above 0 never starts the history
/// again.
constexpr double steering_room_s = 0.01;

std::size_t checked_taps(int taps) {
  if (taps < 2 || taps > limits::fir_taps || taps % 2 != 0) {
    fail(ErrorCode::settings, "taps={} is not an even number from 2 to {}", taps, limits::fir_taps);
  }
  return taps;
}

/// Which channels were digitised together would be lost with their delays.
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
  std::vector<double> delays =
      channel_values("delays", settings.delays, settings.delays_file, input().channels());
  delays.resize(input().channels());
  for (std::size_t index = 0; const Channel& channel : input().table) {
    double& delay = delays[index++];
    const double seconds = channel.kind == ChannelKind::digital ? 0 : delay + channel.delay_s;
    delay = seconds * input().rate.hz();
    check_held_frames(fmt::format("a delay of {} s", seconds), 8 * std::abs(delay), input().channels());
  }
  return delays;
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
  // Delays that swing from side to side settle on a history that serves them all.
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
      number(
          "taps", &Settings::taps, {2, limits::fir_taps},
          "Length of the windowed sinc, an even count of frames; 24 are within 1e-3 up to 0.4 of the rate"),
      text("delays", &Settings::delays,
           "Further delays, in seconds: one for all channels, or a list with one for each; below 0 they "
           "add latency")
          .changeable(When::playing),
      array("delays-file", &Settings::delays_file,
            "A .npy or text file with a further delay for each channel, in seconds")
          .changeable(When::playing),
  };
}

Stage<PhaseShift> describe_phase_shift() {
  return {{.name = "dspphaseshift",
           .title = "Fractional delays",
           .summary = "Aligns channels that an ADC sampled one after another, by the delays in the "
                      "channel table; or delays each by a time of its own",
           .examples = {{"", "adc"},
                        {.options = "delays=-0.0001",
                         .label = "steered",
                         .live_texts = {{"delays", "-0.0005"}}}}},
          phase_shift_options()};
}

const Registration<describe_phase_shift> phase_shift_registration;

}  // namespace
}  // namespace dsp
