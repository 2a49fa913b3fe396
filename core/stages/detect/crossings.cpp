// dspcrossings: a Schmitt trigger on each channel. All its times are counted in frames.
//
// An excursion begins at the first frame that reaches `level`, and ends at the first frame that is back past
// `release`. A kernel lists the crossings of both values, and the host follows each channel's state. An
// excursion that is already under way at the start of a segment gives no event.
#include <algorithm>
#include <optional>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"
#include "core/engine/stage.h"
#include "core/stages/base/detector_op.h"
#include "kernels/detect/crossings.k"

namespace dsp {
namespace {

class Crossings final : public DetectorOp {
 public:
  /// With `both`, the stretch between two rising excursions counts as a falling one.
  enum class Direction { rising, falling, both };
  enum class Emit { onset, end };

  struct Settings {
    double level = 0;
    std::optional<double> release;
    Direction direction = Direction::rising;
    double duration_s = 0;
    double refractory_s = 0;
    double period = 0;
    Emit emit = Emit::onset;
    int bit = -1;
  };

  Crossings(const OpContext& context, const Settings& settings);

  /// Applies a new `level` and `release`.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override {
    return emit_ == Emit::end ? "onset:<i8,end:<i8,peak:<i8" : "";
  }

 private:
  struct Trigger {
    bool is_high = false;
    /// The start of the current excursion. Empty once the excursion has given its event, or cannot give one.
    std::optional<Event> onset;
    Event peak{};
  };

  void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                       const Buffer<std::uint32_t>& list) override;
  std::int64_t select_events(const Events& candidates, bool ends_segment) override;
  void forget_segment() override { triggers_.assign(input().channels(), {}); }
  void forget_events() override { last_onsets_.assign(input().channels(), {}); }
  /// Fires the excursion's event if it has lasted `min-duration` by the frame `end`. With `Emit::end`, the
  /// event is placed at `frame`.
  void settle(Trigger& trigger, std::int64_t end, std::int64_t frame);

  Direction direction_;
  Emit emit_;
  std::int64_t shortest_, refractory_;
  KernelHandle<kernels::CrossingsArgs> kernel_;
  kernels::CrossingsArgs arguments_;
  Buffer<float> watched_;
  std::vector<Trigger> triggers_;
  /// For each channel, the onset of its latest event.
  std::vector<std::optional<std::int64_t>> last_onsets_;
};

Crossings::Crossings(const OpContext& context, const Settings& settings)
    : DetectorOp(context),
      direction_(settings.direction),
      emit_(settings.emit),
      shortest_(std::max<std::int64_t>(input().rate.frames(settings.duration_s), 1)),
      refractory_(input().rate.frames(settings.refractory_s)),
      kernel_(device(), kernels::crossings),
      arguments_{.channels = word(input().channels()),
                 .direction = direction_ == Direction::falling ? -1.0F : 1.0F,
                 .period = static_cast<float>(settings.period),
                 .mask = settings.bit < 0 ? 0 : 1U << settings.bit,
                 .finds_peaks = emit_ == Emit::end},
      triggers_(input().channels()),
      last_onsets_(input().channels()) {
  if (direction_ == Direction::both && emit_ == Emit::end)
    fail(ErrorCode::settings,
         "with direction=both each end is already an onset; choose a direction for emit=end");
  const auto is_watched = [&](const Channel& channel) {
    return channel.usable && (channel.kind == ChannelKind::digital) == (settings.bit >= 0);
  };
  if (std::ranges::none_of(input().table, is_watched)) {
    fail(ErrorCode::settings, "{}",
         settings.bit >= 0
             ? "bit is set, but no channel is digital; a source needs select=all or select=digital"
             : "no channel is a usable electrode or analog; set bit to watch a digital one");
  }
  watched_ = upload(
      stream(), per_channel_constants(1, input().channels(), [&](std::size_t /*row*/, std::size_t channel) {
        return is_watched(input().table[channel]);
      }));
  const bool waits = emit_ == Emit::end;
  plan({{1, waits ? 1U : 0U},
        waits ? 0 : static_cast<std::size_t>(shortest_ - 1),
        kernels::crossing_kinds,
        0,
        3},
       "one frame");
  update(settings);
}

void Crossings::update(const Settings& settings) {
  const bool is_word = arguments_.mask != 0;
  if (is_word && (settings.level != 0 || settings.release || settings.period != 0))
    fail(ErrorCode::settings, "bit={} is 0 or 1, and takes no level, release or period", settings.bit);
  const double level = is_word ? 0.5 : settings.level, release = settings.release.value_or(level);
  const double hysteresis = arguments_.direction * (level - release);
  if (hysteresis < 0)
    fail(ErrorCode::settings, "release={} must not lie {} level={} in this direction", release,
         direction_ == Direction::falling ? "below" : "above", level);
  if (settings.period > 0 && hysteresis >= settings.period / 2)
    fail(ErrorCode::settings, "release={} is not within half of period={} from level={}", release,
         settings.period, level);
  arguments_.level = static_cast<float>(arguments_.direction * level);
  // Only these settings need to know where an excursion ends. Without them, every rise is an event.
  if (settings.release || shortest_ > 1 || emit_ == Emit::end || direction_ == Direction::both) {
    if (std::exchange(arguments_.finds_falls, 1) == 0) {
      for (Trigger& trigger : triggers_) trigger.is_high = false;
    }
  }
  arguments_.release = static_cast<float>(arguments_.direction * release);
}

void Crossings::list_candidates(const Block& window, const Block& inner, bool opens_segment,
                                const Buffer<std::uint32_t>& list) {
  Launch launch(stream());
  arguments_.x = launch.in(window.samples);
  arguments_.watched = launch.in(watched_);
  arguments_.found = launch.out(list);
  arguments_.count = word(inner.samples.size());
  arguments_.opening = arguments_.channels + (opens_segment ? 0 : arguments_.count);
  launch.run(kernel_, arguments_, Grid::flat(arguments_.count).costing(8));
}

void Crossings::settle(Trigger& trigger, std::int64_t end, std::int64_t frame) {
  if (!trigger.onset || end - trigger.onset->frame < shortest_) return;
  const Event onset = *std::exchange(trigger.onset, std::nullopt);
  std::optional<std::int64_t>& last_onset = last_onsets_[onset.channel];
  if (last_onset && onset.frame - *last_onset < refractory_) return;
  last_onset = onset.frame;
  if (emit_ == Emit::onset) return fire(onset);
  fire({frame, onset.channel, trigger.peak.amplitude}, onset.frame, end, trigger.peak.frame);
}

std::int64_t Crossings::select_events(const Events& candidates, bool ends_segment) {
  for (Event event : candidates.records) {
    const std::uint32_t kind = event.channel % kernels::crossing_kinds;
    event.channel /= kernels::crossing_kinds;
    Trigger& trigger = triggers_[event.channel];
    if (kind == kernels::crossing_starts_high) {
      trigger.is_high = true;
    } else if (kind == kernels::crossing_peak) {
      if (arguments_.direction * (event.amplitude - trigger.peak.amplitude) > 0) trigger.peak = event;
    } else if (const bool rises = kind == kernels::crossing_rise;
               trigger.is_high != rises || arguments_.finds_falls == 0) {
      settle(trigger, event.frame, event.frame);
      trigger.is_high = rises;
      trigger.onset = trigger.is_high || direction_ == Direction::both ? std::optional(event) : std::nullopt;
      trigger.peak = event;
    }
  }
  if (emit_ == Emit::end && !ends_segment) return candidates.end_frame;
  for (Trigger& trigger : triggers_) settle(trigger, candidates.end_frame, candidates.end_frame - 1);
  return candidates.end_frame - (shortest_ - 1);
}

OptionTable<Crossings::Settings> crossings_options() {
  using Settings = Crossings::Settings;
  const Choices directions{
      "Direction",
      {{Crossings::Direction::rising, "rising",
        "Upward crossings, where the signal rises to the level or above"},
       {Crossings::Direction::falling, "falling",
        "Downward crossings, where the signal falls to the level or below"},
       {Crossings::Direction::both, "both", "Upward crossings of level, and downward crossings of release"}}};
  const Choices emits{"Emit",
                      {{Crossings::Emit::onset, "onset",
                        "At the excursion's first frame, as soon as it has lasted min-duration"},
                       {Crossings::Emit::end, "end",
                        "At the excursion's end, with its peak as the amplitude, and the frame indices "
                        "onset, end and peak"}}};
  return {
      number("level", &Settings::level, {-1e30, 1e30},
             "Threshold, in the signal's unit. An excursion begins when the signal reaches it, and each "
             "excursion gives one event")
          .changeable(When::playing),
      number("release", &Settings::release, {-1e30, 1e30},
             "Second threshold, for hysteresis, in the signal's unit. An excursion ends when the signal "
             "returns past it. If it is not set, it equals level")
          .changeable(When::playing),
      choice("direction", &Settings::direction, directions,
             "Direction in which the signal must cross the level"),
      number("min-duration", &Settings::duration_s, {0, 1e6},
             "Time that an excursion must last to give an event, in seconds"),
      number("refractory", &Settings::refractory_s, {0, 1e6},
             "Minimum time between the onsets of two events on the same channel, in seconds"),
      number("period", &Settings::period, {0, 1e30},
             "Period of a signal that wraps around, such as 360 for a phase in degrees. 0 means that the "
             "signal does not wrap"),
      choice("emit", &Settings::emit, emits, "Whether an excursion's event is at its start or at its end"),
      number("bit", &Settings::bit, {-1, 23},
             "Bit of the digital channels whose edges to find, counted from 0. The event's amplitude is the "
             "bit's new value. With -1, the electrodes and analog channels are compared with level instead"),
  };
}

Stage<Crossings> describe_crossings() {
  return {{.name = "dspcrossings",
           .title = "Threshold crossings",
           .category = StageSummary::Category::analyzer,
           .summary = "Outputs an event wherever a channel crosses a threshold, with optional hysteresis, or "
                      "at each edge of a digital bit",
           .usage = "direction=falling level=-100",
           .ports = {.output = Port::events, .reads_faults = true},
           .examples = {{"direction=falling level=-100 min-duration=0.0001", "onset"},
                        {"direction=falling level=-100 release=-20 emit=end", "end"}}},
          crossings_options()};
}

const Registration<describe_crossings> crossings_registration;

}  // namespace
}  // namespace dsp
