#include "core/stages/detect/crossings.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {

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
      triggers_(input().channels()) {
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
  watched_ =
      upload(stream(), channel_tables(1, input().channels(), [&](std::size_t /*row*/, std::size_t channel) {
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
  // Otherwise every rise is an event, and where it ends does not matter.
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
  if (trigger.last_onset && onset.frame - *trigger.last_onset < refractory_) return;
  trigger.last_onset = onset.frame;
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

}  // namespace dsp
