/**
 * SECTION:gstdspchanneltable
 * @title: GstDspChannelTable
 * @short_description: The name, kind, scale and position of each channel
 *
 * A table travels downstream in a sticky event, which follows the caps event. In a stream without a table,
 * every channel is an electrode with full scale at 1.0. Tables are immutable and thread-safe.
 */
#pragma once

#include <gst/audio/audio.h>

G_BEGIN_DECLS

/**
 * GstDspChannelKind:
 * @GST_DSP_CHANNEL_ELECTRODE: is processed by every element
 * @GST_DSP_CHANNEL_ANALOG: is filtered in time, but left out of detection and of elements that mix channels
 * @GST_DSP_CHANNEL_DIGITAL: an unsigned word of up to 24 bits, which passes unchanged
 */
typedef enum {
  GST_DSP_CHANNEL_ELECTRODE,
  GST_DSP_CHANNEL_ANALOG,
  GST_DSP_CHANNEL_DIGITAL,
} GstDspChannelKind;

/**
 * GstDspChannel:
 * @name: (nullable): its name, or %NULL to name it by its index
 * @kind: how elements treat it
 * @gain: units per count: a sample's physical value is `count * gain + offset`
 * @offset: the physical value of the count 0
 * @unit: (nullable): "uV" for electrodes, "V" for analog inputs
 * @has_position: whether @x, @y and @z are known
 * @x: its position across the probe, in micrometres
 * @y: its position along the probe, in micrometres
 * @z: its position out of the probe's plane, in micrometres
 * @has_group: whether @group is known
 * @group: its shank or tetrode
 * @delay: how long after the frame's time the ADC sampled it, in seconds
 * @usable: if %FALSE, the channel stays in the stream, but is left out of estimates and detection
 */
typedef struct {
  const gchar* name;
  GstDspChannelKind kind;
  gdouble gain;
  gdouble offset;
  const gchar* unit;
  gboolean has_position;
  gdouble x;
  gdouble y;
  gdouble z;
  gboolean has_group;
  gint group;
  gdouble delay;
  gboolean usable;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
} GstDspChannel;

/**
 * GstDspChannelTable: (ref-func gst_dsp_channel_table_ref) (unref-func gst_dsp_channel_table_unref)
 *
 * An opaque, reference-counted list of channels.
 */
typedef struct _GstDspChannelTable GstDspChannelTable;

#define GST_TYPE_DSP_CHANNEL_TABLE (gst_dsp_channel_table_get_type())
GType gst_dsp_channel_table_get_type(void);

/**
 * gst_dsp_channel_init:
 * @channel: (out caller-allocates): set to a usable electrode with a gain of 1
 */
void gst_dsp_channel_init(GstDspChannel* channel);

/**
 * gst_dsp_channel_table_new:
 * @format: the type of the samples that the gains and offsets apply to
 * @channels: (array length=n_channels): the channels, which are copied
 * @n_channels: from 1 to 65536
 * @error: set if a value is invalid
 *
 * Returns: (transfer full) (nullable): the table
 */
GstDspChannelTable* gst_dsp_channel_table_new(GstAudioFormat format, const GstDspChannel* channels,
                                              guint n_channels, GError** error);

/**
 * gst_dsp_channel_table_ref:
 * @table: a table
 *
 * Returns: (transfer full): @table
 */
GstDspChannelTable* gst_dsp_channel_table_ref(GstDspChannelTable* table);

/**
 * gst_dsp_channel_table_unref:
 * @table: (transfer full): a table
 */
void gst_dsp_channel_table_unref(GstDspChannelTable* table);

/**
 * gst_dsp_channel_table_get_n_channels:
 * @table: a table
 *
 * Returns: how many channels it describes
 */
guint gst_dsp_channel_table_get_n_channels(const GstDspChannelTable* table);

/**
 * gst_dsp_channel_table_get_channel:
 * @table: a table
 * @index: which channel
 * @channel: (out caller-allocates): its description, whose strings live as long as @table
 *
 * Returns: whether there is such a channel
 */
gboolean gst_dsp_channel_table_get_channel(const GstDspChannelTable* table, guint index,
                                           GstDspChannel* channel);

/**
 * gst_dsp_channel_table_to_event:
 * @table: a table
 *
 * Returns: (transfer full): the sticky event, to be sent downstream after the caps
 */
GstEvent* gst_dsp_channel_table_to_event(const GstDspChannelTable* table);

/**
 * gst_dsp_channel_table_from_event:
 * @event: any event
 * @error: set if the event carries a table that cannot be read
 *
 * Returns: (transfer full) (nullable): the table that the event carries, if any
 */
GstDspChannelTable* gst_dsp_channel_table_from_event(GstEvent* event, GError** error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstDspChannelTable, gst_dsp_channel_table_unref)

G_END_DECLS
