#include "core/run/align/alignment.h"

#include <chrono>

#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/io/formats/spikeglx/triggers.h"
#include "core/run/align/pairing.h"

namespace dsp {
namespace {

/// When SpikeGLX started the run, in seconds of local time.
std::optional<double> run_start_s(const Metadata& metadata) {
  const auto created = metadata.spikeglx.find("fileCreateTime");
  if (created == metadata.spikeglx.end() || !metadata.start_s) return std::nullopt;
  std::string_view rest = created->second;
  std::array<std::uint16_t, 6> parts{};
  for (std::uint16_t& part : parts) {
    const auto number = parse_number<std::uint16_t>(take_until(rest, "-T:"));
    if (!number) return std::nullopt;
    part = *number;
  }
  const std::chrono::sys_days date = std::chrono::year(parts[0]) / parts[1] / parts[2];
  return 86400.0 * static_cast<double>(date.time_since_epoch().count()) + 3600.0 * parts[3] +
         60.0 * parts[4] + parts[5] - *metadata.start_s;
}

bool is_spikeglx(const SyncedStream& stream) {
  return !stream.metadata().spikeglx.empty() || exists_at(sibling(stream.found.files.at(0), ".meta"));
}

/// Open Ephys has a folder for each of its record nodes, in which the parts of one recording have the same
/// path.
std::filesystem::path recording_of(const SyncedStream& stream) {
  std::filesystem::path place = std::filesystem::weakly_canonical(stream.found.place),
                        experiment = place.parent_path();
  if (!experiment.parent_path().filename().string().starts_with("Record Node")) return place;
  return experiment.parent_path().parent_path() / experiment.filename() / place.filename();
}

StreamStarts starts_of(const SyncedStream& from, const SyncedStream& to, const FitSettings& settings) {
  if (settings.offset_s) return {settings.offset_s};
  const std::optional<double> from_s = from.metadata().start_s, to_s = to.metadata().start_s;
  if (is_spikeglx(from) && is_spikeglx(to)) {
    if (std::string why = why_other_runs(from.metadata(), to.metadata()); !why.empty())
      return {{}, std::move(why)};
    // Some programs write a start of 0 into any header.
    if (from_s && to_s) return {*from_s - *to_s, "", from_s, *from_s > 0 && *to_s > 0};
    const spikeglx::FileName one(from.found.files[0]), other(to.found.files[0]);
    if (one.gate != other.gate || one.trigger != other.trigger)
      return {{}, "the files are of different gates or triggers"};
    if (one.run == other.run && !settings.together) return {0, "", 0};
  } else if (recording_of(from) == recording_of(to)) {
    return {from_s && to_s ? *from_s - *to_s : 0, "", 0};
  }
  if (settings.together) return {0};
  return {{}, "the headers do not say how far apart the streams began"};
}

void check_overlap(const SyncedStream& from, const SyncedStream& to, const StreamStarts& starts) {
  if (!starts.offset_s) return;
  const double first_s = *starts.offset_s, end_s = first_s + from.rate().seconds(from.recording->frames()),
               to_end_s = to.rate().seconds(to.recording->frames()),
               drift_s = 1e-4 * std::abs(starts.in_run_s.value_or(0));
  if (first_s < to_end_s + drift_s && end_s > -drift_s) return;
  fail(ErrorCode::settings,
       "the source lasts from {:.3f} s to {:.3f} s on the target's clock, and the target from 0 to {:.3f} s; "
       "choose the same gates and triggers of both",
       first_s, end_s, to_end_s);
}

std::string dispute_in_words(const DisputedTime& time, const Alignment& fit) {
  const std::string when = std::isinf(time.after_s) ? fmt::format("before {:.3f} s", time.before_s)
                           : std::isinf(time.before_s)
                               ? fmt::format("after {:.3f} s", time.after_s)
                               : fmt::format("between {:.3f} s and {:.3f} s", time.after_s, time.before_s);
  return fmt::format(
      "{} of {}, its pulses miss those of {} by up to {:.3f} ms, as if one of them had lost frames", when,
      fit.from.label, fit.to.label, 1e3 * time.miss_s);
}

}  // namespace

OptionTable<StreamSettings> stream_options() {
  using Settings = StreamSettings;
  const auto member = []<class Value>(Value SyncChoice::* of_choice) -> Value Settings::* {
    return of_choice;
  };
  OptionTable<Settings> table{
      text("sync-channel", member(&Settings::sync_channel), "The channel of the sync wave"),
      number("sync-bit", member(&Settings::sync_bit), {0, 23}, "Its bit, if that is digital"),
      number("sync-level", member(&Settings::sync_level), {-1e30, 1e30}, "Its threshold, if that is analog"),
      number("sync-line", member(&Settings::sync_line), {0, 0x1p53},
             "Its line among the recording's events")};
  constexpr std::array<std::string_view, 11> reading{"location", "stream-name", "gates",       "triggers",
                                                     "channels", "rate",        "format",      "layout",
                                                     "gain",     "zero",        "header-bytes"};
  for (const auto& bound : file_options()) {
    if (std::ranges::count(reading, bound.option.name) > 0) table.push_back(bound);
  }
  return table;
}

OptionTable<FitSettings> fit_options() {
  using Settings = FitSettings;
  return {
      number("offset", &Settings::offset_s, {-1e12, 1e12},
             "Time of the source's first frame on the target's clock"),
      flag("together", &Settings::together, "Whether streams without start times began within half a period"),
      number("tolerance", &Settings::tolerance_s, {0, 1}, "Largest rms residual, in seconds"),
      number("reach", &Settings::reach_s, {0, 1e12}, "How far an event may be from a pulse, in seconds")};
}

SyncedStream::SyncedStream(const FoundStream& whole, StreamSettings chosen, const Logger& logger)
    : settings(std::move(chosen)),
      found(chosen_part(whole, settings)),
      recording(open_stream(whole, settings, logger)),
      label(found.name.empty() || !std::filesystem::is_directory(settings.location)
                ? settings.location.string()
                : found.name) {}

const PulseTrain& SyncedStream::pulses() try {
  if (!pulses_) pulses_ = read_sync(settings.location, found, *recording, settings);
  return *pulses_;
} catch (const Error& error) {
  fail(error.code(), "{}: {}", label, error.what());
}

std::string why_other_runs(const Metadata& one, const Metadata& other) {
  const std::optional<double> one_s = run_start_s(one), other_s = run_start_s(other);
  // A busy computer may take seconds to create a file.
  if (!one_s || !other_s || std::abs(*one_s - *other_s) < 10 + 1e-3 * std::abs(*one.start_s - *other.start_s))
    return "";
  return fmt::format("they are of different runs, which began {:.0f} s apart", std::abs(*one_s - *other_s));
}

Alignment::Alignment(SyncedStream& source, SyncedStream& target, const FitSettings& chosen,
                     const Logger& logger)
    : from(source), to(target), settings(chosen) {
  if (from.found.name == to.found.name && recording_of(from) == recording_of(to) &&
      from.rate() == to.rate()) {
    shift_s_ = from.metadata().start_s.value_or(0) - to.metadata().start_s.value_or(0);
    return;
  }
  const auto in_context = [&](const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      fail(error.code(), "{} cannot be aligned to {}: {}", from.label, to.label, error.what());
    }
  };
  const StreamStarts starts = starts_of(from, to, settings);
  in_context([&] { check_overlap(from, to, starts); });
  const PulseTrain &from_pulses = from.pulses(), &to_pulses = to.pulses();
  in_context([&] { map = fit_clocks(from_pulses, to_pulses, starts, settings.tolerance_s); });
  for (const ClockJump& jump : map->jumps()) {
    logger.warn(
        fmt::format("between {:.3f} s and {:.3f} s of {}, its offset from {} jumps by {:.3f} ms, as if one "
                    "of them had lost frames; times in between may be off by as much",
                    jump.after_s, jump.before_s, from.label, to.label, 1e3 * jump.size_s));
  }
  disputed = disputed_times(from_pulses, to_pulses, *map, settings.tolerance_s.value_or(0));
  for (const DisputedTime& time : disputed)
    logger.warn(dispute_in_words(time, *this) + "; times there cannot be converted");
  // Within half of the fit's length, its slope adds less than a frame of error. So does a wander of 1 ppm in
  // 30 s.
  const double span_s = map->knots().back().from_s - map->knots().front().from_s;
  reach_s_ = std::fmax(3 * from_pulses.interval_s(), std::min(span_s / 2, 30.0));
}

void Alignment::check_reach(double from_s, std::string_view label) const {
  if (!map) return;
  for (const DisputedTime& time : disputed) {
    if (from_s <= time.after_s || from_s >= time.before_s) continue;
    fail(ErrorCode::format,
         "{} has an event at {:.3f} s, but {}; leave out the events there, or set tolerance={:.2g} to accept "
         "that error",
         label, from_s, dispute_in_words(time, *this), 1.1 * time.miss_s);
  }
  const std::vector<TimePair>& knots = map->knots();
  const auto next = std::ranges::upper_bound(knots, from_s, {}, &TimePair::from_s);
  const bool is_between = next != knots.begin() && next != knots.end();
  const double distance_s = std::min(next == knots.end() ? INFINITY : next->from_s - from_s,
                                     next == knots.begin() ? INFINITY : from_s - std::prev(next)->from_s);
  // Between two pulses, only the change of the drift adds an error.
  if (distance_s <= settings.reach_s.value_or(is_between ? 10 * reach_s_ : reach_s_)) return;
  fail(ErrorCode::format,
       "{} has an event at {:.3f} s of {}, which is {:.3f} s from the nearest pulse that {} shares (those "
       "reach from {:.3f} s to {:.3f} s); "
       "check that it is of this stream and in seconds, or set reach={:.0f} or more to accept an estimate",
       label, from_s, from.label, distance_s, to.label, knots.front().from_s, knots.back().from_s,
       std::ceil(distance_s));
}

}  // namespace dsp
