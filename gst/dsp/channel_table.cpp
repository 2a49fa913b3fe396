// The C interface to channel tables.
#include "gst/dsp/errors.h"
#include "gst/dsp/gstdspchanneltable.h"
#include "gst/dsp/table_event.h"

using namespace dsp;
using namespace dsp::gst;

static_assert(GST_DSP_CHANNEL_ELECTRODE == static_cast<int>(ChannelKind::electrode) &&
              GST_DSP_CHANNEL_ANALOG == static_cast<int>(ChannelKind::analog) &&
              GST_DSP_CHANNEL_DIGITAL == static_cast<int>(ChannelKind::digital));

struct _GstDspChannelTable : StoredTable {};

G_DEFINE_BOXED_TYPE(GstDspChannelTable, gst_dsp_channel_table, gst_dsp_channel_table_ref,
                    gst_dsp_channel_table_unref)

namespace {

GstDspChannelTable* boxed(StoredTable table) {
  return new (g_atomic_rc_box_alloc(sizeof(GstDspChannelTable))) GstDspChannelTable{std::move(table)};
}

Channel from_c(const GstDspChannel& channel, std::size_t index) {
  return {.name = channel.name ? channel.name : std::to_string(index),
          .kind = static_cast<ChannelKind>(channel.kind),
          .gain = channel.gain,
          .offset = channel.offset,
          .unit = channel.unit ? channel.unit : "",
          .position =
              channel.has_position ? std::optional(Position{channel.x, channel.y, channel.z}) : std::nullopt,
          .group = channel.has_group ? std::optional(channel.group) : std::nullopt,
          .delay_s = channel.delay,
          .usable = channel.usable != FALSE};
}

GstDspChannel to_c(const Channel& channel) {
  const auto [x, y, z] = channel.position.value_or(Position{});
  return {.name = channel.name.c_str(),
          .kind = static_cast<GstDspChannelKind>(channel.kind),
          .gain = channel.gain,
          .offset = channel.offset,
          .unit = channel.unit.c_str(),
          .has_position = channel.position.has_value(),
          .x = x,
          .y = y,
          .z = z,
          .has_group = channel.group.has_value(),
          .group = channel.group.value_or(0),
          .delay = channel.delay_s,
          .usable = channel.usable};
}

}  // namespace

void gst_dsp_channel_init(GstDspChannel* channel) {
  g_return_if_fail(channel);
  *channel = {.kind = GST_DSP_CHANNEL_ELECTRODE, .gain = 1, .usable = TRUE};
}

GstDspChannelTable* gst_dsp_channel_table_new(GstAudioFormat format, const GstDspChannel* channels,
                                              guint n_channels, GError** error) {
  g_return_val_if_fail(channels || n_channels == 0, nullptr);
  return or_error(error, [&] {
    const char* name = format == GST_AUDIO_FORMAT_UNKNOWN ? nullptr : gst_audio_format_to_string(format);
    const auto known = sample_format_named(name ? name : "");
    if (!known) {
      fail(ErrorCode::settings,
           "the format {} is none of S8, U8, S16LE, U16LE, S24LE, S32LE, F32LE and F64LE",
           name ? name : "UNKNOWN");
    }
    check_channel_count(n_channels);
    StoredTable table{*known};
    for (guint index = 0; index < n_channels; ++index)
      table.channels.push_back(from_c(channels[index], index));
    table.check();
    return boxed(std::move(table));
  });
}

GstDspChannelTable* gst_dsp_channel_table_ref(GstDspChannelTable* table) {
  return g_atomic_rc_box_acquire(table);
}

void gst_dsp_channel_table_unref(GstDspChannelTable* table) {
  g_atomic_rc_box_release_full(
      table, [](gpointer last) { std::destroy_at(static_cast<GstDspChannelTable*>(last)); });
}

guint gst_dsp_channel_table_get_n_channels(const GstDspChannelTable* table) {
  g_return_val_if_fail(table, 0);
  return table->channels.size();
}

gboolean gst_dsp_channel_table_get_channel(const GstDspChannelTable* table, guint index,
                                           GstDspChannel* channel) {
  g_return_val_if_fail(table && channel, FALSE);
  if (index >= table->channels.size()) return FALSE;
  *channel = to_c(table->channels[index]);
  return TRUE;
}

GstEvent* gst_dsp_channel_table_to_event(const GstDspChannelTable* table) {
  g_return_val_if_fail(table, nullptr);
  return or_error(nullptr, [&] { return new_table_event(table->format, table->channels).release(); });
}

GstDspChannelTable* gst_dsp_channel_table_from_event(GstEvent* event, GError** error) {
  g_return_val_if_fail(GST_IS_EVENT(event), nullptr);
  if (!is_table_event(event)) return nullptr;
  return or_error(error, [&] { return boxed(parse_table_event(event)); });
}
