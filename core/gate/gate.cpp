#include "core/gate/gate.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/io/events/event_layout.h"

namespace dsp {
namespace {

Nanoseconds time_of(std::int64_t frame, Rate rate) { return in_nanoseconds(rate.seconds(frame)); }

/// An event counts at the middle of its frame, so that rounding cannot move it to a control's frame before.
Nanoseconds half_frame(Rate rate) { return time_of(1, rate) / 2; }

double max_count(const Gate::Settings& settings) {
  return settings.max_rate_hz > 0 ? std::floor(settings.max_rate_hz * settings.window_s + 1e-9) : INFINITY;
}

}  // namespace

void Gate::check(const Settings& settings) const {
  if (max_count(settings) < 1) {
    fail(ErrorCode::settings, "max-rate={} allows no event in window={}; set window to at least {:.6g}",
         settings.max_rate_hz, settings.window_s, 1 / settings.max_rate_hz);
  }
  if (settings.unit >= 0 && has_begun_ && !unit_offset_)
    fail(ErrorCode::settings,
         "unit={} is set, but the events have no unit; label them with dspsort or dspmatch", settings.unit);
  if (units_ > 0 && std::cmp_greater_equal(settings.unit, units_))
    fail(ErrorCode::settings, "unit={} is set, but the events' units are all below {}", settings.unit,
         units_);
}

void Gate::start(const Settings& settings, const Logger& logger) {
  RateLimit on_clock = std::move(on_clock_);
  *this = {};
  on_clock_ = std::move(on_clock);
  logger_ = logger;
  update(settings);
}

void Gate::update(const Settings& settings) {
  if (settings == settings_) return;
  check(settings);
  if (settings.enable_level != settings_.enable_level) control(false).revoke();
  if (settings.veto_level != settings_.veto_level || settings.veto_hold_s != settings_.veto_hold_s)
    control(true).revoke();
  settings_ = settings;
  for (Waiting& list : waiting_) list.events.erase_if([&](const Event&) { return count(Verdict::settling); });
  unsettle({});
}

void Gate::begin(Rate rate, const EventKind& kind) {
  rate_ = rate;
  has_begun_ = true;
  units_ = kind.units;
  unit_offset_.reset();
  for (const EventLayout::Field& field : EventLayout(kind.fields).fields) {
    if (field.name == "unit" && field.type == NpyType{'i', 4}) unit_offset_ = field.offset - sizeof(Event);
  }
  check(settings_);
  end_frame_.reset();
  interrupt();
}

Control::Rule Gate::rule(bool is_veto) const {
  return {is_veto, (is_veto ? settings_.veto_level : settings_.enable_level).value_or(0),
          in_nanoseconds(is_veto ? settings_.veto_hold_s : 0), in_nanoseconds(settings_.settle_s)};
}

void Gate::unsettle(Nanoseconds lead) {
  settled_from_ = std::max(settled_from_, signal_end_ + lead + in_nanoseconds(settings_.settle_s));
}

void Gate::settle_after(Fault loss, double at_most_s) {
  loss.last_s += std::min(settings_.settle_s, at_most_s);
  unsettled_.add(loss);
}

void Gate::flush() {
  unsettled_.clear();
  waiting_.clear();
  for (Control& one : controls_) one.clear();
  outdated_until_ = Nanoseconds::min();
  end_frame_.reset();
  interrupt();
}

void Gate::push(Events events, Nanoseconds origin) {
  if (!end_frame_ || events.first_frame < *end_frame_)
    signal_origin_ = signal_end_ - time_of(events.first_frame, rate_);
  if (!std::exchange(is_running_, true) || events.first_frame != end_frame_) {
    signal_end_ = signal_origin_ + time_of(events.first_frame, rate_);
    unsettle({});
  }
  end_frame_ = events.end_frame;
  signal_end_ = signal_origin_ + time_of(events.end_frame, rate_);

  std::vector<std::int32_t> units(events.records.size(), settings_.unit);
  for (std::size_t index = 0; settings_.unit >= 0 && index < units.size(); ++index)
    std::memcpy(&units[index], &events.more[events.more.size() / units.size() * index + *unit_offset_], 4);
  events.erase_if([&, unit = units.begin()](const Event& event) mutable {
    if (*unit++ != settings_.unit) return true;
    if (!settings_.is_armed) return count(Verdict::disarmed);
    return (signal_origin_ + time_of(event.frame, rate_) < settled_from_ ||
            unsettled_.includes(event.channel, rate_.seconds(event.frame))) &&
           count(Verdict::settling);
  });
  unsettled_.forget_before(rate_.seconds(events.end_frame));
  waiting_.push_back({std::move(events), rate_, origin, signal_origin_});
}

bool Gate::is_too_old(Nanoseconds time, const std::optional<Now>& now) const {
  return now && settings_.max_age_s > 0 &&
         (now->running_time - time > in_nanoseconds(settings_.max_age_s) || time < outdated_until_);
}

bool Gate::is_decided(Nanoseconds time) const {
  return (!settings_.enable_level || controls_[0].covers(time)) &&
         (!settings_.veto_level || controls_[1].covers(time));
}

std::optional<Events> Gate::next(const std::optional<Now>& now, bool is_final) {
  if (waiting_.empty()) return std::nullopt;
  Waiting& list = waiting_.front();
  const auto time_at = [&](std::int64_t frame) { return list.origin + time_of(frame, list.rate); };
  if (!is_final && !list.events.records.empty()) {
    const Nanoseconds last = time_at(list.events.records.back().frame);
    if (!is_decided(last + half_frame(list.rate)) && !is_too_old(last, now)) return std::nullopt;
  }
  list.events.erase_if([&](const Event& event) {
    const Nanoseconds time = time_at(event.frame);
    if (!is_too_old(time, now))
      return count(
          judge(time + half_frame(list.rate), list.signal_origin + time_of(event.frame, list.rate), now));
    if (counts_[static_cast<std::size_t>(Verdict::too_old)] == 0) {
      logger_.warn(
          fmt::format("the event at frame {} was stopped, since it would have come more than max-age={} "
                      "late; later ones are only counted",
                      event.frame, settings_.max_age_s));
    }
    return count(Verdict::too_old);
  });
  // The next list may be stamped a little earlier, if a live source corrects its clock.
  for (Control& one : controls_)
    one.forget_before(time_at(list.events.first_frame) - std::chrono::seconds(1));
  Events passed = std::move(list.events);
  waiting_.pop_front();
  return passed;
}

Gate::Verdict Gate::judge(Nanoseconds time, Nanoseconds signal_time, const std::optional<Now>& now) {
  if (settings_.enable_level && !controls_[0].allows(time)) return Verdict::not_enabled;
  if (settings_.veto_level && !controls_[1].allows(time)) return Verdict::vetoed;
  const Nanoseconds refractory = in_nanoseconds(settings_.refractory_s),
                    window = in_nanoseconds(settings_.window_s);
  if (in_signal_.is_refractory(signal_time, refractory) ||
      (now && on_clock_.is_refractory(now->steady_time, refractory)))
    return Verdict::refractory;
  const std::size_t recent = std::max(in_signal_.count_before(signal_time, window),
                                      now ? on_clock_.count_before(now->steady_time, window) : 0);
  if (static_cast<double>(recent) >= max_count(settings_)) return Verdict::too_frequent;
  in_signal_.count(signal_time);
  if (now) on_clock_.count(now->steady_time);
  return Verdict::passed;
}

bool Gate::count(Verdict verdict) {
  ++counts_.at(static_cast<std::size_t>(verdict));
  return verdict != Verdict::passed;
}

std::string Gate::summary() const {
  constexpr std::array reasons{"while disarmed", "while settling", "by max-age", "by enable",
                               "by veto",        "by refractory",  "by max-rate"};
  std::string stopped;
  for (std::size_t index = 1; const char* reason : reasons) {
    if (const std::uint64_t events = counts_.at(index++); events > 0)
      stopped += fmt::format("{} {} {}", stopped.empty() ? "; stopped were" : ",", events, reason);
  }
  return fmt::format("{} events passed{}", counts_[0], stopped);
}

}  // namespace dsp
