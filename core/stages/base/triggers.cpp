#include "core/stages/base/triggers.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/engine/upstream/replay.h"
#include "core/io/events/marker_lists.h"
#include "core/io/events/read_events.h"
#include "core/io/file/parameter_file.h"

namespace dsp {
namespace {

/// The room for a text whose length is not known in advance.
constexpr std::size_t fed_characters = 1024;
/// The same segment begins a little apart in streams of different rates.
constexpr double segment_slack_s = 0.01;

struct ListedMarker {
  double time_s;
  Marker marker;
};

/// The columns of an array of events. Users give up to three. The Python package gives all, for the result of
/// its `read_events`: the start and rate are those of its stream, the segment is the time at which the
/// event's own began, and the text is a row of code points that ends in 0.
enum ArrayColumn : std::size_t {
  at_time,
  at_code,
  at_duration,
  at_channel,
  at_amplitude,
  at_start,
  at_rate,
  at_segment,
  at_text
};

Marker marker_in_row(std::span<const double> row) {
  const auto whole_at = [&](std::size_t column) {
    const auto whole = whole_code(column < row.size() ? row[column] : 0);
    if (!whole)
      fail(ErrorCode::settings, "the array of events has {} in column {}, which is for whole codes",
           row[column], column + 1);
    return *whole;
  };
  Marker marker{.code = whole_at(at_code),
                .duration_s = row.size() > at_duration ? row[at_duration] : 0,
                .is_plain = row.size() <= at_text};
  if (marker.is_plain) return marker;
  marker.channel = static_cast<std::int32_t>(whole_at(at_channel));
  marker.amplitude = static_cast<float>(row[at_amplitude]);
  std::u32string points;
  for (std::size_t column = at_text; column < row.size() && row[column] != 0; ++column)
    points.push_back(static_cast<char32_t>(whole_at(column)));
  marker.text = utf8(points);
  return marker;
}

std::vector<ListedMarker> markers_in_array(const ArraySource& source, MarkerFeed& feed) {
  const Array rows = load_parameters("events-file", source);
  const std::size_t columns = rows.shape.size() == 2 ? rows.shape[1] : 1;
  const bool is_full = columns > at_text && (rows.values.empty() || rows.values.back() == 0);
  if (rows.shape.size() > 2 || columns < 1 || (columns > at_channel && !is_full)) {
    fail(ErrorCode::settings,
         "the array of events is {}, but each row is a time, and then maybe a code and a duration",
         describe_shape(rows.shape));
  }
  if (is_full && !rows.values.empty())
    feed.set_origin({.source_rate = Rate::from_hz(rows.values[at_rate]), .start_s = rows.values[at_start]});
  std::vector<ListedMarker> listed;
  std::set<double> segments_s;
  for (std::span row = rows.values; !row.empty(); row = row.subspan(columns)) {
    listed.push_back({row[at_time], marker_in_row(row.first(columns))});
    if (is_full) segments_s.insert(row[at_segment]);
  }
  for (const double time_s : segments_s) feed.begin_segment(time_s);
  return listed;
}

RecordedEvents read_events_file(const TriggerSettings& settings, const Logger& logger) try {
  // A stage upstream may have changed the rate, so the input's says nothing of a file's frames.
  return read_events({.location = settings.events_file.path,
                      .stream_name = settings.events_stream,
                      .rate_hz = settings.events_rate_hz},
                     logger);
} catch (const Error& error) {
  if (error.code() != ErrorCode::settings) throw;
  fail(error.code(),
       "{}. Here stream-name and rate are called events-stream and events-rate; for other properties, link a "
       "dspeventsrc to the input events",
       error.what());
}

/// A slip in `codes` must not pass for a condition without trials.
void check_choice(const CodeChoice& choice, const std::vector<ListedMarker>& listed, const Logger& logger) {
  if (choice.empty()) return;
  std::map<std::pair<std::int64_t, std::string>, Marker> by_kind;
  for (const auto& [time_s, marker] : listed) by_kind.try_emplace({marker.code, marker.text}, marker);
  constexpr std::size_t max_shown = 30;
  std::vector<Marker> kinds;
  std::vector<std::string> shown;
  for (const auto& [key, marker] : by_kind) {
    kinds.push_back(marker);
    if (shown.size() < max_shown)
      shown.push_back(marker.text.empty() ? fmt::to_string(marker.code)
                                          : fmt::format("{} ({})", marker.code, marker.text));
  }
  const std::vector<std::string> unmatched = choice.unmatched_by(kinds);
  if (unmatched.empty()) return;
  const std::string words =
      fmt::format("codes names {}, but the events have only: {}{}", fmt::join(unmatched, ", "),
                  fmt::join(shown, ", "), kinds.size() > max_shown ? " and more" : "");
  if (std::ranges::none_of(kinds, [&](const Marker& marker) { return choice.includes(marker); }))
    fail(ErrorCode::settings, "{}", words);
  logger.warn(words);
}

}  // namespace

OptionTable<TriggerSettings> trigger_options() {
  using Settings = TriggerSettings;
  const auto has_file = [](const Settings& set) { return !set.events_file.path.empty(); };
  return {
      text("times", &Settings::times,
           "Times of events, in seconds from the start of the recording, such as 1.5,20.25"),
      array("events-file", &Settings::events_file,
            "The events to act on: anything that dspeventsrc reads, such as a recording with markers, BIDS "
            "events.tsv or the output of dspeventsink. They may come on the input named events instead"),
      text("events-stream", &Settings::events_stream,
           "If events-file is a recording with several streams, the stream-name of the one that is processed")
          .only_with("events-file", has_file),
      number("events-rate", &Settings::events_rate_hz, {0, INT32_MAX},
             "The rate, in Hz, for an events-file that counts frames and does not state it")
          .only_with("events-file", has_file),
      text("codes", &Settings::codes,
           "Which events to act on, by code or by text, such as 1,10-19,Stimulus/*. If it is empty, all"),
      number("max-wait", &Settings::max_wait_s, {0, 1e6},
             "In a live stream, the longest time for which a frame waits for the input named events, in "
             "seconds"),
  };
}

Triggers::Triggers(const OpContext& context, const TriggerSettings& settings, Excursions excursions,
                   std::vector<double> more_times_s)
    : rate_(context.input.rate),
      logger_(context.logger),
      choice_(settings.codes),
      excursions_(excursions),
      max_wait_s_(settings.max_wait_s),
      is_fed_(context.markers != nullptr),
      is_live_(context.is_live),
      has_source_(!settings.times.empty() || !settings.events_file.empty() || !more_times_s.empty()),
      has_checked_end_(is_fed_ || context.model),
      markers_(is_fed_ ? context.markers : std::make_shared<MarkerFeed>()),
      channels_(context.input.channels()) {
  if (is_fed_) {
    if (std::exchange(has_source_, true))
      fail(ErrorCode::settings, "the input events is linked, and times or a file are set too; give only one");
    characters_ = fed_characters;
    return;
  }
  std::vector<ListedMarker> listed;
  if (settings.events_file.in_memory) listed = markers_in_array(settings.events_file, *markers_);
  if (!settings.events_file.path.empty()) {
    const RecordedEvents file = read_events_file(settings, logger_);
    const EventLayout layout(file.kind.fields);
    claim_ = file.claim;
    for (const FrameSpan span : file.searched) markers_->begin_segment(file.signal.rate.seconds(span.first));
    markers_->set_origin(
        {.source_rate = file.signal.rate, .start_s = file.metadata ? file.metadata->start_s.value_or(0) : 0});
    for (Marker& marker : excursions == Excursions::pulses ? pulses_in(file.events, layout, file.signal.rate)
                                                           : markers_in(file.events, layout))
      listed.push_back({file.signal.rate.seconds(marker.frame), std::move(marker)});
  }
  std::ranges::copy(parse_number_list("times", settings.times), std::back_inserter(more_times_s));
  for (const double time_s : more_times_s) listed.push_back({time_s, {.is_plain = true}});
  check_choice(choice_, listed, logger_);
  std::ranges::stable_sort(listed, {}, &ListedMarker::time_s);
  for (auto& [time_s, marker] : listed) {
    characters_ = std::max(characters_, code_points(marker.text).size());
    markers_->add(time_s, std::move(marker));
  }
}

std::vector<Marker> Triggers::take_before(std::int64_t frame) {
  if (const EventLayout* layout = markers_->layout();
      layout && excursions_ == Excursions::pulses && layout->find("onset")) {
    fail(ErrorCode::settings,
         "the input events tells of each pulse only at its end, which is too late; use direction=both in "
         "dspcrossings in place of emit=end, and set pulse-level");
  }
  const bool is_live = is_live_ || markers_->is_live();
  std::vector<Marker> taken;
  for (next_ = std::max(next_, markers_->first()); next_ < markers_->end(); ++next_) {
    const std::int64_t own_frame = nearest_frame(markers_->time_s(next_), rate_);
    if (own_frame >= frame) break;
    // After a seek on their source alone, markers come again.
    if (is_live || own_frame >= taken_end_) taken.emplace_back(markers_->at(next_)).frame = own_frame;
  }
  taken_end_ = std::max(taken_end_, frame);
  if (is_fed_ && is_live) markers_->forget_before(next_);
  return taken;
}

void Triggers::wait_to_look_ahead() {
  constexpr double max_ahead_s = 60;
  constexpr std::size_t max_waiting_bytes = std::size_t{256} << 20;
  markers_->set_opening_frames(
      is_live_
          ? 0
          : std::min<std::size_t>(rate_.frames(max_ahead_s), max_waiting_bytes / sizeof(float) / channels_));
}

std::vector<std::int64_t> Triggers::segment_starts(std::int64_t first, std::int64_t last) const {
  std::vector<std::int64_t> starts;
  double start_s = markers_->next_segment_s(rate_.seconds(first));
  while (start_s <= rate_.seconds(last) + segment_slack_s) {
    starts.push_back(std::min(nearest_frame(start_s, rate_), last));
    start_s = markers_->next_segment_s(start_s);
  }
  return starts;
}

void Triggers::look_ahead(std::int64_t frame, const std::function<void(const Marker&)>& visit) const {
  double end_s = markers_->next_segment_s(rate_.seconds(frame) + segment_slack_s);
  if (is_fed_)
    end_s = std::min(end_s, rate_.seconds(frame + static_cast<std::int64_t>(markers_->opening_frames())));
  for (std::size_t index = std::max(next_, markers_->first());
       index < markers_->end() && markers_->time_s(index) < end_s; ++index) {
    if (is_chosen(markers_->at(index))) visit(markers_->at(index));
  }
}

void Triggers::check_against(const Origin& origin, std::int64_t margin) {
  // The two bands of a probe start within a frame of each other.
  const Origin& own = markers_->origin();
  const double slack_s = 1.5 / std::min(origin.source_rate.value_or(rate_).hz(),
                                        own.source_rate.value_or(markers_->rate()).hz());
  if (own.start_s != 0 && origin.start_s != 0 && std::abs(own.start_s - origin.start_s) > slack_s) {
    fail(ErrorCode::settings,
         "the events are of another stream than the input: theirs starts at {:.6f} s on its recorder's "
         "clock, and the input's at {:.6f} s; convert them with gst-dsp-align",
         own.start_s, origin.start_s);
  }
  if (origin.replay && !has_checked_end_ && has_source_)
    check_end(origin.replay->segments_at(rate_).back().end, margin);
}

void Triggers::check_end(std::int64_t end_frame, std::int64_t margin) {
  if (std::exchange(has_checked_end_, true)) return;
  std::size_t late = 0;
  for (std::size_t index = markers_->first(); index < markers_->end(); ++index)
    late +=
        is_chosen(markers_->at(index)) && nearest_frame(markers_->time_s(index), rate_) >= end_frame + margin
            ? 1
            : 0;
  if (late > 0)
    logger_.warn(fmt::format("{} of the times lie beyond the end at {:.6g} s; they are in seconds", late,
                             rate_.seconds(end_frame)));
}

}  // namespace dsp
