#include "gst/base/caps.h"

#include <algorithm>
#include <utility>

#include "core/signal/events.h"
#include "gst/dsp/caps_rate.h"
#include "gst/dsp/gstdspmemory.h"

namespace dsp::gst {
namespace {

constexpr const char* events_type = "application/x-dsp-events";

/// Adjusts the table after a stock element such as audioconvert has converted the samples to `format`. Such
/// an element maps full scale to full scale.
ChannelTable converted(StoredTable table, SampleFormat format, const Logger& logger) {
  if (table.format == format) return std::move(table.channels);
  const SampleTraits &before = traits(table.format), &now = traits(format);
  if (std::ranges::count(table.channels, ChannelKind::digital, &Channel::kind) > 0) {
    logger.warn_of_loss(
        fmt::format("the samples were converted from {} to {}, so the digital channels no longer hold their "
                    "words; take the converter out",
                    before.name, now.name));
  }
  for (Channel& channel : table.channels) {
    if (!before.is_float) channel.resolution = channel.gain;
    channel.offset += before.natural_zero() * channel.gain;
    channel.gain *= before.full_scale() / now.full_scale();
    channel.offset -= now.natural_zero() * channel.gain;
  }
  return std::move(table.channels);
}

Owned<GstCaps> with_shapes_of(GstCaps* other, GstCaps* caps, Changes changes) {
  if (gst_caps_is_any(other)) return retain(caps);
  GstCaps* result = gst_caps_new_empty();
  for (guint index = 0; index < gst_caps_get_size(other); ++index) {
    const auto shaped = own(gst_caps_copy(caps));
    for (const char* field : {"channels", "channel-mask", "rate", "exact-rate"}) {
      if (g_str_has_prefix(field, "channel") ? changes.channels : changes.rate) continue;
      const GValue* value = gst_structure_get_value(gst_caps_get_structure(other, index), field);
      if (value) gst_caps_set_value(shaped.get(), field, value);
    }
    result = gst_caps_merge(result, gst_caps_intersect_full(shaped.get(), caps, GST_CAPS_INTERSECT_FIRST));
  }
  return own(result);
}

}  // namespace

Owned<GstCaps> caps_of(MediaType media, std::optional<SampleFormat> only) {
  // The channel limit is not in the caps, so that too many channels give a clear error instead of a failed
  // link.
  constexpr const char* shape = "channels=(int)[1,max], rate=(int)[1,max]";
  if (media == MediaType::events)
    return own(gst_caps_from_string(fmt::format("{}, {}", events_type, shape).c_str()));

  if (media == MediaType::float_signal) only = SampleFormat::f32;
  // The most precise formats come first, since a converter upstream picks the first that it can make.
  const std::string_view formats =
      only ? traits(*only).name : "{F32LE, F64LE, S32LE, S24LE, S16LE, U16LE, S8, U8}";
  std::string text = fmt::format("audio/x-raw, format=(string){}, layout=interleaved, {}", formats, shape);
  if (media != MediaType::host_signal) {
    text = fmt::format("audio/x-raw({}), format=F32LE, layout=interleaved, {}; {}",
                       GST_CAPS_FEATURE_MEMORY_DSP_DEVICE, shape, text);
  }
  return own(gst_caps_from_string(text.c_str()));
}

Owned<GstCaps> caps_of(MediaType media, const StreamFormat& stream) {
  auto caps = caps_of(media, stream.format);
  const Rate rate = stream.signal.rate;
  const auto channels = static_cast<int>(stream.signal.channels());
  gst_caps_set_simple(caps.get(), "channels", G_TYPE_INT, channels, "rate", G_TYPE_INT, rate.rounded(),
                      nullptr);
  if (rate.denominator() != 1) {
    gst_caps_set_simple(caps.get(), "exact-rate", GST_TYPE_FRACTION, rate.numerator(), rate.denominator(),
                        nullptr);
  }
  if (media == MediaType::events) {
    gst_caps_set_simple(caps.get(), "fields", G_TYPE_STRING, stream.events.fields.c_str(), nullptr);
    if (stream.events.units > 0)
      gst_caps_set_simple(caps.get(), "units", G_TYPE_INT, static_cast<int>(stream.events.units), nullptr);
  } else if (channels > 2) {
    gst_caps_set_simple(caps.get(), "channel-mask", GST_TYPE_BITMASK, guint64{0}, nullptr);
  }
  return caps;
}

void copy_channel_mask(GstPad* input, std::size_t channels, GstCaps* caps) {
  const auto from = own(gst_pad_get_current_caps(input));
  if (!from) return;
  const GstStructure* fields = gst_caps_get_structure(from.get(), 0);
  const GValue* mask = gst_structure_get_value(fields, "channel-mask");
  if (int count = 0;
      mask && gst_structure_get_int(fields, "channels", &count) && std::cmp_equal(count, channels))
    gst_caps_set_value(caps, "channel-mask", mask);
}

Owned<GstCaps> caps_of_packets() { return own(gst_caps_new_empty_simple("application/x-dsp-packets")); }

Owned<GstCaps> either(Owned<GstCaps> first, Owned<GstCaps> second) {
  return own(gst_caps_merge(first.release(), second.release()));
}

void answer_caps(GstQuery* query, GstCaps* ours, GstPad* far_pad, GstCaps* far_caps, Changes changes) {
  auto result = with_shapes_of(own(gst_pad_peer_query_caps(far_pad, far_caps)).get(), ours, changes);
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  if (filter) result = own(gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, result.get());
}

OutputConstraints constraints_of_peer(GstPad* pad, MediaType media, const Signal& input) {
  auto taken = own(gst_pad_peer_query_caps(pad, caps_of(media).get()));
  OutputConstraints constraints;
  if (gst_caps_is_empty(taken.get()) || gst_caps_is_any(taken.get())) return constraints;
  const auto first = own(gst_structure_copy(gst_caps_get_structure(taken.get(), 0)));
  const auto other_than = [&](const char* field, int present) -> std::optional<int> {
    const bool is_fixed = gst_structure_has_field_typed(first.get(), field, G_TYPE_INT);
    gst_structure_fixate_field_nearest_int(first.get(), field, present);
    int nearest = present;
    gst_structure_get_int(first.get(), field, &nearest);
    return is_fixed || nearest != present ? std::optional(nearest) : std::nullopt;
  };
  constraints.channels = other_than("channels", static_cast<int>(input.channels()));
  if (const auto whole = other_than("rate", input.rate.rounded())) constraints.rate = Rate(*whole, 1);
  if (int numerator = 0, denominator = 0;
      gst_structure_get_fraction(first.get(), "exact-rate", &numerator, &denominator)) {
    constraints.rate = Rate(numerator, denominator);
    constraints.is_rate_exact = true;
  }
  return constraints;
}

Owned<GstCaps> agree_on_caps(GstPad* pad, GstCaps* offered) {
  const auto taken = own(gst_pad_peer_query_caps(pad, offered));
  auto shared = own(gst_caps_intersect_full(offered, taken.get(), GST_CAPS_INTERSECT_FIRST));
  if (gst_caps_is_empty(shared.get())) {
    fail(ErrorCode::format, "the next element does not take {}; it takes {}",
         own(gst_caps_to_string(offered)).get(),
         own(gst_caps_to_string(own(gst_pad_peer_query_caps(pad, nullptr)).get())).get());
  }
  return own(gst_caps_fixate(shared.release()));
}

void FormatTracker::take(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* id = nullptr;
    gst_event_parse_stream_start(event, &id);
    // A new stream must not inherit the previous stream's table.
    if (const std::string last = std::exchange(stream_id_, id); !last.empty() && last != id && table_) {
      table_.reset();
      has_changed_ = true;
    }
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    caps_ = retain(caps);
    has_changed_ = true;
  } else if (is_table_event(event)) {
    table_ = parse_table_event(event);
    has_changed_ = true;
  }
}

std::optional<StreamFormat> FormatTracker::take_change(const Logger& logger) {
  if (!caps_ || !std::exchange(has_changed_, false)) return std::nullopt;
  const GstStructure* caps = gst_caps_get_structure(caps_.get(), 0);
  const auto required = [&](const char* field) {
    if (!gst_structure_has_field(caps, field)) {
      fail(ErrorCode::format, "the caps {} have no {}; add it", own(gst_caps_to_string(caps_.get())).get(),
           field);
    }
    return field;
  };

  StreamFormat stream;
  if (gst_structure_has_name(caps, events_type)) {
    const char* fields = gst_structure_get_string(caps, required("fields"));
    stream.events.fields = fields ? fields : "";
    if (int units = 0; gst_structure_get_int(caps, "units", &units)) {
      check_channel_count(units);
      stream.events.units = units;
    }
    if (!stream.events.fields.starts_with(event_fields)) {
      fail(ErrorCode::format, "fields={} does not begin with {}", stream.events.fields, event_fields);
    }
  } else {
    stream.format = sample_format_named(gst_structure_get_string(caps, required("format"))).value();
  }
  required("rate");
  stream.signal.rate = rate_of(caps, logger);

  int channels = 0;
  gst_structure_get_int(caps, required("channels"), &channels);
  if (table_ && std::ssize(table_->channels) != channels) {
    logger.warn(fmt::format("the channel table is ignored, since it has {} channels and the stream {}",
                            table_->channels.size(), channels));
    table_.reset();
  }
  stream.signal.table =
      table_ ? converted(*table_, stream.format, logger) : audio_table(channels, stream.format);
  return stream;
}

}  // namespace dsp::gst
