// dspcrossings: a Schmitt trigger on each channel. All its times are counted in frames.
//
// An excursion begins at the first frame that reaches `level`, and ends at the first frame that is back past
// `release`. A kernel lists the crossings of both values, and the host follows each channel's state. An
// excursion that is already under way at the start of a segment gives no event, unless `initial-event` is
// set.
//
// With `bits` or `mask` the host reads the digital words itself. Each chosen bit then has a trigger, or each
// code is an excursion.
#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"
#include "core/engine/stage.h"
#include "core/stages/base/detector_op.h"
#include "core/stages/detect/word_changes.h"
#include "kernels/detect/crossings.k"

namespace dsp {
namespace {

constexpr std::uint32_t digital_bits = 24;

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
    std::string bits;
    int mask = 0;
    double duration_limit_s = 0;
    bool gives_initial = false;

    [[nodiscard]] bool gives_codes() const { return !bits.empty() || mask != 0; }
    [[nodiscard]] bool is_digital() const { return bit >= 0 || gives_codes(); }
  };

  Crossings(const OpContext& context, const Settings& settings);

  /// Applies a new `level` and `release`.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override;

 private:
  struct Trigger {
    bool is_high = false;
    /// The start of the current excursion. Empty once the excursion has given its event, or cannot give one.
    std::optional<Event> onset;
    Event peak{};
    std::int64_t code = 0;
    /// The segment's first frame, while an excursion lasts that was under way there and gives no event.
    std::optional<Event> unseen;
  };
  struct LinePast {
    /// The first frame of a segment throughout which the line was high.
    std::optional<Event> edgeless;
    bool has_been_low = false;
  };
  struct Word {
    std::int32_t channel;
    WordChanges changes;
  };
  struct CodedEvent {
    Event event;
    std::int64_t code;
    double duration_s;
  };

  void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                       const Buffer<std::uint32_t>& list) override;
  std::int64_t select_events(const Events& candidates, bool ends_segment) override;
  void forget_segment() override;
  void forget_events() override { last_onsets_.assign(triggers_.size(), {}); }
  void read_words(const Block& block, bool opens_segment);
  /// Takes a word's value at the first frame of a segment.
  void open_word(std::size_t word_index, std::int64_t frame, std::uint32_t value);
  /// Notes an excursion that is under way at `first`, the start of a segment, and so gives no event.
  void pass_over(std::size_t line, const Event& first);
  /// At the end of a segment, warns of a line that has been high throughout this one or an earlier one.
  void check_edgeless(std::size_t line);
  void warn_of_unseen(const Event& first);
  void take_change(std::size_t word_index, const WordChanges::Change& change);
  /// Ends the trigger's excursion at the frame of `edge`, and begins the next there if it may give an event.
  void turn(std::size_t line, const Event& edge, bool may_fire, std::int64_t code = 0);
  /// Fires the excursion's event if it has lasted `min-duration` by the frame `end`, and if all that the
  /// event says is known. With `Emit::end`, the event is placed at `frame`.
  void settle(std::size_t line, std::int64_t end, std::int64_t frame, bool has_ended);
  /// Bits of one frame may settle at different times, and are fired in their order.
  void fire_codes_before(std::int64_t frame);

  Direction direction_;
  Emit emit_;
  std::int64_t shortest_, refractory_;
  /// The longest duration that is measured, or 0 for none.
  std::int64_t longest_ = 0;
  bool gives_initial_, has_cut_duration_ = false, has_warned_of_unseen_ = false;
  KernelHandle<kernels::CrossingsArgs> kernel_;
  kernels::CrossingsArgs arguments_;
  Buffer<float> watched_;
  /// The bits of `bits` or `mask`, and whether each is a line of its own.
  std::uint32_t word_mask_;
  bool splits_bits_;
  /// As they are at the start of a segment, and now.
  std::vector<Word> fresh_words_, words_;
  std::vector<float> downloaded_;
  std::vector<CodedEvent> coded_;
  /// One for each line: a channel, a word, or a word's bit.
  std::vector<Trigger> triggers_;
  std::vector<LinePast> pasts_;
  /// For each line, the onset of its latest event.
  std::vector<std::optional<std::int64_t>> last_onsets_;
};

std::uint32_t chosen_bits(const Crossings::Settings& settings) {
  if ((settings.bit >= 0) + !settings.bits.empty() + (settings.mask != 0) > 1)
    fail(ErrorCode::settings, "set only one of bit, bits and mask");
  if (settings.mask != 0 && settings.direction == Crossings::Direction::falling)
    fail(ErrorCode::settings, "mask={} gives codes as they begin; choose direction=rising or both",
         settings.mask);
  if (settings.bits.empty()) return settings.mask;
  std::uint32_t mask = 0;
  try {
    for (const std::size_t bit : parse_channel_list("bits", settings.bits, digital_bits)) mask |= 1U << bit;
  } catch (const Error&) {
    mask = 0;
  }
  if (mask == 0)
    fail(ErrorCode::settings, "bits={} is no list of bits from 0 to {}, such as 0-3,6", settings.bits,
         digital_bits - 1);
  return mask;
}

Crossings::Crossings(const OpContext& context, const Settings& settings)
    : DetectorOp(context),
      direction_(settings.direction),
      emit_(settings.emit),
      shortest_(std::max<std::int64_t>(input().rate.frames(settings.duration_s), 1)),
      refractory_(input().rate.frames(settings.refractory_s)),
      gives_initial_(settings.gives_initial),
      kernel_(device(), kernels::crossings),
      arguments_{.channels = word(input().channels()),
                 .direction = direction_ == Direction::falling ? -1.0F : 1.0F,
                 .period = static_cast<float>(settings.period),
                 .mask = settings.bit < 0 ? 0 : 1U << settings.bit,
                 .finds_peaks = emit_ == Emit::end},
      word_mask_(chosen_bits(settings)),
      splits_bits_(!settings.bits.empty()) {
  if (settings.duration_limit_s > 0)
    longest_ = std::max<std::int64_t>(input().rate.frames(settings.duration_limit_s), 1);
  if (longest_ > 0 && longest_ < shortest_)
    fail(ErrorCode::settings, "duration-limit={} must not be less than min-duration={}",
         settings.duration_limit_s, settings.duration_s);
  if (emit_ == Emit::end && (settings.gives_codes() || longest_ > 0))
    fail(ErrorCode::settings,
         "emit=end does not go with bits, mask or duration-limit; with duration-limit alone, each onset says "
         "how long its excursion lasts");
  if (direction_ == Direction::both && emit_ == Emit::end)
    fail(ErrorCode::settings,
         "with direction=both each end is already an onset; choose a direction for emit=end");
  const auto is_watched = [&](const Channel& channel) {
    return channel.usable && (channel.kind == ChannelKind::digital) == settings.is_digital();
  };
  if (std::ranges::none_of(input().table, is_watched)) {
    fail(ErrorCode::settings, "{}",
         settings.is_digital()
             ? "bit, bits or mask is set, but no channel is digital; a source needs select=all or "
               "select=digital"
             : "no channel is a usable electrode or analog; set bit to watch a digital one");
  }
  watched_ = upload(
      stream(), per_channel_constants(1, input().channels(), [&](std::size_t /*row*/, std::size_t channel) {
        return is_watched(input().table[channel]);
      }));

  // A code's `min-duration` is seen to by its word, since a shorter code does not end the one before it.
  const WordChanges changes(settings.mask != 0 ? std::exchange(shortest_, 1) : 1, settings.mask != 0);
  for (std::int32_t channel = 0; word_mask_ != 0 && channel < std::ssize(input().table); ++channel) {
    if (is_watched(input().table[channel])) fresh_words_.push_back({channel, changes});
  }
  words_ = fresh_words_;
  triggers_.resize(word_mask_ != 0 ? words_.size() * (splits_bits_ ? digital_bits : 1) : input().channels());
  last_onsets_.resize(triggers_.size());
  pasts_.resize(triggers_.size());

  const bool waits = emit_ == Emit::end;
  plan({{1, waits ? 1U : 0U},
        waits ? 0 : static_cast<std::size_t>(changes.delay() + std::max(shortest_ - 1, longest_)),
        kernels::crossing_kinds,
        0,
        word_mask_ != 0 ? 0U : 3U},
       "one frame");
  update(settings);
}

std::string Crossings::more_fields() const {
  if (emit_ == Emit::end) return "onset:<i8,end:<i8,peak:<i8";
  if (word_mask_ != 0) return longest_ > 0 ? "code:<i8,duration:<f8" : "code:<i8";
  return longest_ > 0 ? "duration:<f8" : "";
}

void Crossings::forget_segment() {
  std::ranges::fill(triggers_, Trigger{});
  words_ = fresh_words_;
  coded_.clear();
}

void Crossings::update(const Settings& settings) {
  const bool is_word = settings.is_digital();
  if (is_word && (settings.level != 0 || settings.release || settings.period != 0)) {
    fail(ErrorCode::settings, "{} is 0 or 1, and takes no level, release or period",
         settings.bit >= 0 ? fmt::format("bit={}", settings.bit) : "each bit of bits or mask");
  }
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
  if (settings.release || shortest_ > 1 || longest_ > 0 || emit_ == Emit::end ||
      direction_ == Direction::both) {
    if (std::exchange(arguments_.finds_falls, 1) == 0) {
      for (Trigger& trigger : triggers_) trigger.is_high = false;
    }
  }
  arguments_.release = static_cast<float>(arguments_.direction * release);
}

void Crossings::list_candidates(const Block& window, const Block& inner, bool opens_segment,
                                const Buffer<std::uint32_t>& list) {
  if (word_mask_ != 0) return read_words(inner, opens_segment);
  Launch launch(stream());
  arguments_.x = launch.in(window.samples);
  arguments_.watched = launch.in(watched_);
  arguments_.found = launch.out(list);
  arguments_.count = word(inner.samples.size());
  arguments_.opening = arguments_.channels + (opens_segment ? 0 : arguments_.count);
  launch.run(kernel_, arguments_, Grid::flat(arguments_.count).costing(8));
}

void Crossings::read_words(const Block& block, bool opens_segment) {
  if (!block.samples.is_host_visible()) {
    downloaded_.resize(block.samples.size());
    read_bytes(stream(), block.samples.as<std::byte>(), std::as_writable_bytes(std::span(downloaded_)));
  }
  const std::span<const float> samples =
      block.samples.is_host_visible() ? block.samples.on_host(Access::read) : std::span(downloaded_);
  for (std::size_t index = 0; index < words_.size(); ++index) {
    Word& read = words_[index];
    std::int64_t frame = block.first_frame;
    for (std::size_t at = read.channel; at < samples.size(); at += block.channels) {
      const auto value =
          static_cast<std::uint32_t>(samples[at] >= 0 && samples[at] < 0x1p32F ? samples[at] : 0);
      if (opens_segment && frame == block.first_frame) open_word(index, frame, value & word_mask_);
      if (const auto change = read.changes.take(frame++, value & word_mask_)) take_change(index, *change);
    }
  }
}

void Crossings::open_word(std::size_t word_index, std::int64_t frame, std::uint32_t value) {
  const std::uint32_t at_rest = direction_ == Direction::falling ? word_mask_ : 0;
  Word& opened = words_[word_index];
  if (gives_initial_) {
    opened.changes.take(frame - 1, at_rest);
    return;
  }
  for (std::uint32_t bit = 0; bit < digital_bits; ++bit) {
    if (((value ^ at_rest) >> bit & 1) != 0)
      pass_over(splits_bits_ ? word_index * digital_bits + bit : word_index, {frame, opened.channel});
  }
}

void Crossings::pass_over(std::size_t line, const Event& first) {
  // Events that say how long they last are taken for a list of all pulses.
  if (emit_ == Emit::end || longest_ > 0) warn_of_unseen(first);
  // So are both edges of a line, but there the second edge tells of the pulse, if it comes.
  if (direction_ == Direction::both && (word_mask_ == 0 || splits_bits_)) triggers_[line].unseen = first;
}

void Crossings::check_edgeless(std::size_t line) {
  LinePast& past = pasts_[line];
  if (!past.edgeless) past.edgeless = triggers_[line].unseen;
  past.has_been_low = past.has_been_low || !triggers_[line].unseen;
  // Among several bits, one that is never low is an input that nothing is connected to.
  if (past.edgeless && (past.has_been_low || std::popcount(word_mask_) < 2)) warn_of_unseen(*past.edgeless);
}

void Crossings::warn_of_unseen(const Event& first) {
  // Among several electrodes one is often beyond the level, and that is no pulse.
  const ChannelTable& table = input().table;
  if (table[first.channel].is_active() && std::ranges::count_if(table, &Channel::is_active) > 1) return;
  if (std::exchange(has_warned_of_unseen_, true)) return;
  context().logger.warn(
      fmt::format("a pulse on {} was already under way at frame {}, at the start or after a gap, so it and "
                  "any other such give no event; set initial-event=true to have them begin there, as "
                  "dspblank needs",
                  input().table[first.channel].name, first.frame));
}

void Crossings::take_change(std::size_t word_index, const WordChanges::Change& change) {
  const auto [frame, before, after] = change;
  const std::int32_t channel = words_[word_index].channel;
  const bool takes_both = direction_ == Direction::both;
  if (!splits_bits_)
    return turn(word_index, {frame, channel, static_cast<float>(after)},
                (takes_both ? after : after & ~before) != 0, after);
  for (std::uint32_t bit = 0; bit < digital_bits; ++bit) {
    if (((before ^ after) >> bit & 1) == 0) continue;
    const bool rises = (after >> bit & 1) != 0;
    turn(word_index * digital_bits + bit, {frame, channel, rises ? 1.0F : 0.0F},
         takes_both || rises == (direction_ == Direction::rising), bit);
  }
}

void Crossings::turn(std::size_t line, const Event& edge, bool may_fire, std::int64_t code) {
  settle(line, edge.frame, edge.frame, true);
  Trigger& trigger = triggers_[line];
  trigger.onset = may_fire ? std::optional(edge) : std::nullopt;
  trigger.peak = edge;
  trigger.code = code;
  trigger.unseen.reset();
}

void Crossings::settle(std::size_t line, std::int64_t end, std::int64_t frame, bool has_ended) {
  Trigger& trigger = triggers_[line];
  if (!trigger.onset) return;
  const std::int64_t lasted = end - trigger.onset->frame;
  if (lasted < shortest_ || (lasted <= longest_ && !has_ended)) return;
  const Event onset = *std::exchange(trigger.onset, std::nullopt);
  std::optional<std::int64_t>& last_onset = last_onsets_[line];
  if (last_onset && onset.frame - *last_onset < refractory_) return;
  last_onset = onset.frame;
  if (emit_ == Emit::end)
    return fire({frame, onset.channel, trigger.peak.amplitude}, onset.frame, end, trigger.peak.frame);

  const double duration_s = longest_ > 0 ? input().rate.seconds(std::min(lasted, longest_)) : 0;
  if (longest_ > 0 && lasted > longest_ && !std::exchange(has_cut_duration_, true)) {
    context().logger.warn_of_loss(
        fmt::format("the excursion at frame {} lasts longer than duration-limit={:.6g} s, so it and any "
                    "other such get that "
                    "as their duration; raise the limit",
                    onset.frame, duration_s));
  }
  if (word_mask_ != 0) return coded_.push_back({onset, trigger.code, duration_s});
  longest_ > 0 ? fire(onset, duration_s) : fire(onset);
}

void Crossings::fire_codes_before(std::int64_t frame) {
  std::ranges::sort(coded_, {}, [](const CodedEvent& one) {
    return std::tuple(one.event.frame, one.event.channel, one.code);
  });
  const auto end =
      std::ranges::partition_point(coded_, [&](const CodedEvent& one) { return one.event.frame < frame; });
  for (const auto& [event, code, duration_s] : std::span(coded_.begin(), end))
    longest_ > 0 ? fire(event, code, duration_s) : fire(event, code);
  coded_.erase(coded_.begin(), end);
}

std::int64_t Crossings::select_events(const Events& candidates, bool ends_segment) {
  for (Event event : candidates.records) {
    const std::uint32_t kind = event.channel % kernels::crossing_kinds;
    event.channel /= kernels::crossing_kinds;
    Trigger& trigger = triggers_[event.channel];
    if (kind == kernels::crossing_starts_high) {
      trigger.is_high = true;
      gives_initial_ ? turn(event.channel, event, true) : pass_over(event.channel, event);
    } else if (kind == kernels::crossing_peak) {
      if (arguments_.direction * (event.amplitude - trigger.peak.amplitude) > 0) trigger.peak = event;
    } else if (const bool rises = kind == kernels::crossing_rise;
               trigger.is_high != rises || arguments_.finds_falls == 0) {
      turn(event.channel, event, rises || direction_ == Direction::both);
      trigger.is_high = rises;
    }
  }
  if (emit_ == Emit::end && !ends_segment) return candidates.end_frame;
  for (std::size_t index = 0; ends_segment && index < words_.size(); ++index) {
    if (const auto change = words_[index].changes.finish()) take_change(index, *change);
  }
  const std::int64_t known =
      candidates.end_frame - (ends_segment || words_.empty() ? 0 : words_[0].changes.delay());
  std::int64_t settled = known - (shortest_ - 1);
  for (std::size_t line = 0; line < triggers_.size(); ++line) {
    settle(line, known, known - 1, ends_segment);
    if (ends_segment) check_edgeless(line);
    if (const auto& onset = triggers_[line].onset) settled = std::min(settled, onset->frame);
  }
  fire_codes_before(ends_segment ? known : settled);
  return settled;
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
      text("bits", &Settings::bits,
           "Several bits whose edges to find, such as 0-3,6. Each event has its bit's number in the field "
           "code"),
      number("mask", &Settings::mask, {0, (1 << digital_bits) - 1},
             "Reads the digital channels as trigger codes, and keeps only these of their bits: 255 for the "
             "lowest eight. Each event has the new value in the field code. 0 means no codes"),
      number(
          "duration-limit", &Settings::duration_limit_s, {0, 1e6},
          "If it is not 0, each event has the field duration, and so waits for its excursion's end, but no "
          "longer than this many seconds"),
      flag(
          "initial-event", &Settings::gives_initial,
          "Whether an excursion that is already under way at the start, or after a gap, gives an event as if "
          "it began there"),
  };
}

Stage<Crossings> describe_crossings() {
  return {{.name = "dspcrossings",
           .title = "Threshold crossings",
           .category = StageSummary::Category::analyzer,
           .summary = "Outputs an event wherever a channel crosses a threshold, with optional hysteresis, or "
                      "at each edge of a digital bit or each trigger code",
           .usage = "direction=falling level=-100",
           .ports = {.output = Port::events, .reads_faults = true},
           .examples = {{"direction=falling level=-100 min-duration=0.0001", "onset"},
                        {"direction=falling level=-100 release=-20 emit=end", "end"}}},
          crossings_options()};
}

const Registration<describe_crossings> crossings_registration;

}  // namespace
}  // namespace dsp
