/**
 * SECTION:gstdspevents
 * @title: GstDspEvents
 * @short_description: The events, such as detected spikes, in one buffer
 *
 * |[<!-- language="C" -->
 * g_autoptr (GstDspEvents) events = gst_dsp_events_new (sample, &error);
 * GstDspEvent event;
 * for (guint index = 0; gst_dsp_events_get_event (events, index, &event); index++)
 *   stimulate (event.channel);
 * ]|
 *
 * A #GstDspEvents is immutable and thread-safe.
 */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstDspEvent:
 * @frame: the index of its frame in the recording
 * @time: @frame divided by the exact sampling rate, in seconds
 * @channel: the index of its channel
 * @amplitude: signed, in the unit of the signal
 */
typedef struct {
  gint64 frame;
  gdouble time;
  guint channel;
  gfloat amplitude;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
} GstDspEvent;

/**
 * GstDspEvents: (ref-func gst_dsp_events_ref) (unref-func gst_dsp_events_unref)
 *
 * An opaque, reference-counted list of events, ordered by frame and then channel.
 */
typedef struct _GstDspEvents GstDspEvents;

#define GST_TYPE_DSP_EVENTS (gst_dsp_events_get_type())
GType gst_dsp_events_get_type(void);

/**
 * gst_dsp_events_new:
 * @sample: a buffer with the caps `application/x-dsp-events`, as an appsink gives it
 * @error: set if @sample does not hold events
 *
 * Returns: (transfer full) (nullable): its events
 */
GstDspEvents* gst_dsp_events_new(GstSample* sample, GError** error);

/**
 * gst_dsp_events_ref:
 * @events: events
 *
 * Returns: (transfer full): @events
 */
GstDspEvents* gst_dsp_events_ref(GstDspEvents* events);

/**
 * gst_dsp_events_unref:
 * @events: (transfer full): events
 */
void gst_dsp_events_unref(GstDspEvents* events);

/**
 * gst_dsp_events_get_n_events:
 * @events: events
 *
 * Returns: the number of events
 */
guint gst_dsp_events_get_n_events(const GstDspEvents* events);

/**
 * gst_dsp_events_get_event:
 * @events: events
 * @index: the index of an event
 * @event: (out caller-allocates): the fields that every event has
 *
 * Returns: whether there is such an event
 */
gboolean gst_dsp_events_get_event(const GstDspEvents* events, guint index, GstDspEvent* event);

/**
 * gst_dsp_events_get_field:
 * @events: events
 * @index: the index of an event
 * @name: one of the caps' `fields`, such as "unit" or "waveform"
 * @n_values: (out): 1, or the size of an array
 *
 * Returns: (array length=n_values) (transfer full) (nullable): the field's values in C order, if there is
 * such an event and such a field of numbers
 */
gdouble* gst_dsp_events_get_field(const GstDspEvents* events, guint index, const gchar* name,
                                  gsize* n_values);

/**
 * gst_dsp_events_get_text:
 * @events: events
 * @index: the index of an event
 * @name: one of the caps' `fields`, such as "text"
 *
 * Returns: (transfer full) (nullable): the field's text in UTF-8, if there is such an event and such a field
 * of text
 */
gchar* gst_dsp_events_get_text(const GstDspEvents* events, guint index, const gchar* name);

/**
 * GST_DSP_CODE_FROM_TEXT:
 *
 * In place of a marker's code. Text that is a whole number is then its code, and other texts get -1, -2 and
 * so on as they first appear.
 */
#define GST_DSP_CODE_FROM_TEXT (-G_GINT64_CONSTANT(9223372036854775807) - 1)

/**
 * gst_dsp_insert_marker:
 * @source: a dspmarkersrc that is PAUSED or PLAYING
 * @code: what kind of thing happened, or %GST_DSP_CODE_FROM_TEXT
 * @text: (nullable): in UTF-8
 * @duration: in seconds
 * @time: when it happened, in seconds on the clock of g_get_monotonic_time(), or 0 for now
 * @error: set if the marker is refused
 *
 * Any thread may call this, and it does not wait for the pipeline. The element's action signal
 * `insert-marker` does the same.
 *
 * Returns: whether the marker was taken
 */
gboolean gst_dsp_insert_marker(GstElement* source, gint64 code, const gchar* text, gdouble duration,
                               gdouble time, GError** error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstDspEvents, gst_dsp_events_unref)

G_END_DECLS
