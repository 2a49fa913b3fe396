#include "gst/base/upstream.h"

#include <vector>

namespace dsp::gst {
namespace {

/// Converts positions between `outer`, the unit that downstream asked in, and `inner`, the unit to ask
/// upstream in.
struct Translation {
  Units output, input;
  GstFormat outer, inner;

  [[nodiscard]] gint64 inward(gint64 value) const {
    return *input.convert(GST_FORMAT_TIME, *output.convert(outer, value, GST_FORMAT_TIME), inner);
  }
  /// Like `inward`, for the start of a seek. If the rate changes and the start falls between two input
  /// frames, it rounds down, so that the requested output frame is not skipped.
  [[nodiscard]] gint64 inward_start(gint64 value) const {
    const gint64 place = inward(value);
    if (outer != GST_FORMAT_DEFAULT || inner == GST_FORMAT_TIME || value <= 0) return place;
    const gint64 time = *output.convert(outer, value, GST_FORMAT_TIME);
    if (*input.convert(inner, place, GST_FORMAT_TIME) <= time) return place;
    return place - *input.convert(GST_FORMAT_DEFAULT, 1, inner);
  }
  [[nodiscard]] gint64 outward(gint64 value) const {
    return *output.convert(GST_FORMAT_TIME, *input.convert(inner, value, GST_FORMAT_TIME), outer);
  }
};

/// The translations to try, best first. A position in frames is first passed on in frames, since a stock
/// element's times ignore the exact rate.
std::vector<Translation> translations(const Upstream::Timing& timing, GstFormat outer) {
  const auto into = [&](GstFormat inner) {
    return Translation{{timing.output_rate}, timing.input, outer, inner};
  };
  if (outer != GST_FORMAT_TIME && outer != GST_FORMAT_DEFAULT) return {};
  if (timing.counts_bytes) return {into(GST_FORMAT_BYTES)};
  if (outer == GST_FORMAT_TIME) return {into(GST_FORMAT_TIME)};
  return {into(GST_FORMAT_DEFAULT), into(GST_FORMAT_TIME)};
}

/// Answers a POSITION or a DURATION query. The two differ only in the functions `parse`, `ask` and `set`.
bool answer_place(GstPad* pad, GstQuery* query, const Upstream::Timing& timing, auto parse, auto ask,
                  auto set) {
  GstFormat format{};
  parse(query, &format, nullptr);
  for (const Translation& way : translations(timing, format)) {
    if (gint64 place = -1; ask(pad, way.inner, &place)) {
      set(query, format, way.outward(place));
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_upstream_live(GstPad* pad) {
  const auto query = own(gst_query_new_latency());
  gboolean is_live = FALSE;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
  return is_live;
}

void Upstream::set_timing(std::optional<Timing> timing) {
  const std::scoped_lock lock(lock_);
  timing_ = timing;
}

std::optional<Upstream::Timing> Upstream::timing() const {
  const std::scoped_lock lock(lock_);
  return timing_;
}

bool Upstream::seek(Owned<GstEvent> event) const {
  gdouble speed = 1;
  GstFormat format{};
  GstSeekFlags flags{};
  GstSeekType start_type{}, stop_type{};
  gint64 start = 0, stop = 0;
  gst_event_parse_seek(event.get(), &speed, &format, &flags, &start_type, &start, &stop_type, &stop);
  // Filters cannot play backwards.
  if (speed < 0) return false;
  const auto known = timing();
  if (!known) return gst_pad_push_event(pad_, event.release());

  for (const Translation& way : translations(*known, format)) {
    GstEvent* inner = gst_event_new_seek(speed, way.inner, flags, start_type, way.inward_start(start),
                                         stop_type, way.inward(stop));
    gst_event_set_seqnum(inner, gst_event_get_seqnum(event.get()));
    if (gst_pad_push_event(pad_, inner)) return true;
  }
  return false;
}

std::optional<bool> Upstream::answer(GstQuery* query) const {
  const auto known = timing();
  if (!known) return std::nullopt;
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CONVERT:
      return Units{known->output_rate}.answer_convert(query);
    case GST_QUERY_DURATION:
      return answer_place(pad_, query, *known, gst_query_parse_duration, gst_pad_peer_query_duration,
                          gst_query_set_duration);
    case GST_QUERY_POSITION:
      return answer_place(pad_, query, *known, gst_query_parse_position, gst_pad_peer_query_position,
                          gst_query_set_position);
    case GST_QUERY_SEEKING:
      return answer_seeking(query, *known);
    case GST_QUERY_LATENCY:
      return answer_latency(query, *known);
    default:
      return std::nullopt;
  }
}

bool Upstream::answer_latency(GstQuery* query, const Timing& timing) const {
  if (!gst_pad_peer_query(pad_, query)) return false;
  gboolean is_live = FALSE;
  GstClockTime minimum = 0, maximum = 0;
  gst_query_parse_latency(query, &is_live, &minimum, &maximum);
  gst_query_set_latency(query, is_live, minimum + timing.latency,
                        GST_CLOCK_TIME_IS_VALID(maximum) ? maximum + timing.latency : maximum);
  return true;
}

bool Upstream::answer_seeking(GstQuery* query, const Timing& timing) const {
  GstFormat format{};
  gst_query_parse_seeking(query, &format, nullptr, nullptr, nullptr);
  gst_query_set_seeking(query, format, FALSE, -1, -1);
  for (const Translation& way : translations(timing, format)) {
    const auto inner = own(gst_query_new_seeking(way.inner));
    gboolean can_seek = FALSE;
    gint64 start = -1, end = -1;
    if (gst_pad_peer_query(pad_, inner.get()))
      gst_query_parse_seeking(inner.get(), nullptr, &can_seek, &start, &end);
    if (can_seek) {
      gst_query_set_seeking(query, format, TRUE, way.outward(start), way.outward(end));
      break;
    }
  }
  return true;
}

}  // namespace dsp::gst
