#include "gst/dsp/table_event.h"

namespace dsp::gst {
namespace {

constexpr const char* event_name = "dsp-channel-table";
constexpr const char* bytes_field = "table";

}  // namespace

Owned<GstEvent> new_table_event(SampleFormat format, const ChannelTable& channels) {
  const std::string encoded = encode_table(format, channels);
  const auto bytes = own(gst_buffer_new_memdup(encoded.data(), encoded.size()));
  return own(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
      gst_structure_new(event_name, bytes_field, GST_TYPE_BUFFER, bytes.get(), nullptr)));
}

bool is_table_event(GstEvent* event) { return gst_event_has_name(event, event_name); }

StoredTable parse_table_event(GstEvent* event) {
  const GValue* bytes = gst_structure_get_value(gst_event_get_structure(event), bytes_field);
  if (!bytes || !GST_VALUE_HOLDS_BUFFER(bytes) || !gst_value_get_buffer(bytes)) {
    fail(ErrorCode::format,
         "the channel table's event holds no table; make it with gst_dsp_channel_table_to_event");
  }
  return decode_table(Mapped(gst_value_get_buffer(bytes)).bytes());
}

}  // namespace dsp::gst
