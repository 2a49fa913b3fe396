// The C interface to events.
#include "core/signal/events.h"

#include <numeric>

#include "core/io/events/event_layout.h"
#include "core/io/file/byte_codec.h"
#include "gst/dsp/caps_rate.h"
#include "gst/dsp/errors.h"
#include "gst/dsp/gstdspevents.h"

using namespace dsp;
using namespace dsp::gst;

struct _GstDspEvents {
  EventLayout layout;
  Rate rate;
  std::vector<std::byte> records;

  /// Empty beyond the last.
  [[nodiscard]] std::span<const std::byte> record(std::size_t index) const {
    if (index >= records.size() / layout.record_bytes) return {};
    return std::span(records).subspan(index * layout.record_bytes, layout.record_bytes);
  }
};

G_DEFINE_BOXED_TYPE(GstDspEvents, gst_dsp_events, gst_dsp_events_ref, gst_dsp_events_unref)

GstDspEvents* gst_dsp_events_new(GstSample* sample, GError** error) {
  g_return_val_if_fail(GST_IS_SAMPLE(sample), nullptr);
  return or_error(error, [&] {
    GstCaps* const caps = gst_sample_get_caps(sample);
    GstBuffer* const buffer = gst_sample_get_buffer(sample);
    const GstStructure* kind =
        caps && gst_caps_get_size(caps) > 0 ? gst_caps_get_structure(caps, 0) : nullptr;
    const char* fields = kind ? gst_structure_get_string(kind, "fields") : nullptr;
    if (!buffer || !fields || !std::string_view(fields).starts_with(event_fields))
      fail(ErrorCode::format,
           "the sample holds no events; it needs a buffer, and caps whose fields begin with {}",
           event_fields);
    const Mapped mapped(buffer);
    GstDspEvents events{
        EventLayout(fields), rate_of(kind, {}), {mapped.bytes().begin(), mapped.bytes().end()}};
    if (events.records.size() % events.layout.record_bytes != 0)
      fail(ErrorCode::format, "the buffer does not hold whole events of {} bytes",
           events.layout.record_bytes);
    return new (g_atomic_rc_box_alloc(sizeof(GstDspEvents))) GstDspEvents(std::move(events));
  });
}

GstDspEvents* gst_dsp_events_ref(GstDspEvents* events) { return g_atomic_rc_box_acquire(events); }

void gst_dsp_events_unref(GstDspEvents* events) {
  g_atomic_rc_box_release_full(events,
                               [](gpointer last) { std::destroy_at(static_cast<GstDspEvents*>(last)); });
}

guint gst_dsp_events_get_n_events(const GstDspEvents* events) {
  g_return_val_if_fail(events, 0);
  return events->records.size() / events->layout.record_bytes;
}

gboolean gst_dsp_events_get_event(const GstDspEvents* events, guint index, GstDspEvent* event) {
  g_return_val_if_fail(events && event, FALSE);
  const auto record = events->record(index);
  if (record.empty()) return FALSE;
  const auto plain = Decoder{"an event", record}.next<Event>();
  *event = {plain.frame, events->rate.seconds(plain.frame), static_cast<guint>(plain.channel),
            plain.amplitude};
  return TRUE;
}

gdouble* gst_dsp_events_get_field(const GstDspEvents* events, guint index, const gchar* name,
                                  gsize* n_values) {
  g_return_val_if_fail(events && name && n_values, nullptr);
  *n_values = 0;
  const auto record = events->record(index);
  const EventLayout::Field* field = events->layout.find(name);
  if (record.empty() || !field || field->is_text) return nullptr;
  *n_values = std::accumulate(field->shape.begin(), field->shape.end(), gsize{1}, std::multiplies());
  auto* const values = g_new(gdouble, *n_values);
  for (gsize value = 0; value < *n_values; ++value)
    values[value] = field->type.number_at(&record[field->offset], value);
  return values;
}

gchar* gst_dsp_events_get_text(const GstDspEvents* events, guint index, const gchar* name) {
  g_return_val_if_fail(events && name, nullptr);
  const auto record = events->record(index);
  const EventLayout::Field* field = events->layout.find(name);
  if (record.empty() || !field || !field->is_text) return nullptr;
  return or_error(nullptr, [&] { return g_strdup(field->text_in(record.data()).c_str()); });
}
