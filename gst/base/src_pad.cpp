#include "gst/base/src_pad.h"

#include <algorithm>
#include <cstring>

#include "gst/base/element.h"
#include "gst/base/flat_event.h"

namespace dsp::gst {
namespace {

/// Memory may outlive its element.
MapFailure map_failure_of(GstElement* element) {
  const std::shared_ptr<GWeakRef> weak(new GWeakRef{}, [](GWeakRef* dead) {
    g_weak_ref_clear(dead);
    delete dead;
  });
  g_weak_ref_init(weak.get(), element);
  return std::make_shared<MapFailure::element_type>([weak](const GError& error) {
    if (const auto maker = own(static_cast<GstElement*>(g_weak_ref_get(weak.get())))) {
      gst_element_post_message(
          maker.get(), gst_message_new_error(GST_OBJECT(maker.get()), const_cast<GError*>(&error), nullptr));
    }
  });
}

bool feeds_our_filter_or_sink(GstPad* pad) {
  const auto peer = own(gst_pad_get_peer(pad));
  return peer && Element::of(own(gst_pad_get_parent(peer.get())).get()) && !GST_PAD_IS_PROXY_CAPS(peer.get());
}

Owned<GstBuffer> packed(const Events& events) {
  if (events.records.empty()) return own(gst_buffer_new());
  const std::size_t more = events.more.size() / events.records.size(), size = sizeof(Event) + more;
  auto* const bytes = static_cast<std::byte*>(g_malloc_n(events.records.size(), size));
  for (std::size_t index = 0; index < events.records.size(); ++index) {
    std::memcpy(bytes + index * size, &events.records[index], sizeof(Event));
    std::copy_n(events.more.data() + index * more, more, bytes + index * size + sizeof(Event));
  }
  return own(gst_buffer_new_wrapped(bytes, events.records.size() * size));
}

}  // namespace

void stamp(GstBuffer* buffer, std::int64_t first_frame, std::int64_t end_frame, Rate rate,
           std::int64_t origin) {
  const auto time_of = [&](std::int64_t frame) {
    return std::max<std::int64_t>(origin + nanoseconds(rate, frame), 0);
  };
  GST_BUFFER_OFFSET(buffer) = first_frame;
  GST_BUFFER_OFFSET_END(buffer) = end_frame;
  GST_BUFFER_PTS(buffer) = time_of(first_frame);
  GST_BUFFER_DURATION(buffer) = time_of(end_frame) - time_of(first_frame);
}

SrcPad::SrcPad(GstPad* pad, MediaType media, const FrameClock& clock)
    : pad_(pad), media_(media), clock_(clock), on_map_failure_(map_failure_of(GST_PAD_PARENT(pad))) {}

void SrcPad::configure(const OpContext& setup, const Downloader::Settings& stored) {
  stream_ = &setup.stream;
  format_ = {setup.input};
  if (media_ == MediaType::events)
    format_ = {setup.input, SampleFormat::f32, setup.events.fields, setup.events.units};
  if (media_ == MediaType::host_signal) {
    if (downloader_) downloader_->drain();
    format_ = {downloader_.emplace(setup, stored).output(), stored.format};
  }
  gst_pad_check_reconfigure(pad_);
  negotiate();
  gst_pad_push_event(pad_, new_table_event(format_.format, format_.signal.table).release());
}

void SrcPad::tell_table(const ChannelTable& table) {
  format_.signal.table = table;
  gst_pad_push_event(pad_, new_table_event(format_.format, table).release());
}

void SrcPad::tell_flat(const Names& names) { forward(new_flat_event(names)); }

void SrcPad::put(Block block) {
  const std::int64_t first = block.first_frame, end = block.end_frame();
  Samples samples =
      downloader_ ? Samples{downloader_->process(block)} : Samples{block.samples.as<std::byte>(), true};
  // With no other reference to the samples, an element that writes in place needs no copy.
  block = {};
  if (!is_peer_ours_) stream_->flush();
  push(new_buffer(std::move(samples), on_map_failure_), first, end);
}

void SrcPad::put(Events events) {
  if (events_ && events_->end_frame != events.first_frame) push_events();
  if (!events_) {
    events_ = std::move(events);
    return;
  }
  events_->end_frame = events.end_frame;
  events_->records.insert(events_->records.end(), events.records.begin(), events.records.end());
  events_->more.insert(events_->more.end(), events.more.begin(), events.more.end());
}

void SrcPad::end_block(std::int64_t time) {
  if (media_ == MediaType::events) {
    const std::int64_t frame = next_frame_.value_or(frames_in(format_.signal.rate, time - clock_.origin()));
    if (!events_) events_ = {frame, frame};
    push_events();
  } else if (!has_prerolled_) {
    const auto start = static_cast<std::int64_t>(clock_.time_segment().start);
    forward(own(gst_event_new_gap(std::max(time, start), 0)));
  }
}

void SrcPad::end_segment(Ending ending) {
  if (events_) push_events();
  if (downloader_ && ending == Ending::end_of_stream) downloader_->drain();
}

bool SrcPad::forward(Owned<GstEvent> event) {
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_STREAM_START:
      break;
    case GST_EVENT_SEGMENT:
      segment_seqnum_ = gst_event_get_seqnum(event.get());
      needs_segment_ = true;
      return true;
    case GST_EVENT_FLUSH_STOP:
      needs_segment_ = true;
      has_prerolled_ = false;
      next_frame_.reset();
      events_.reset();
      flow_ = GST_FLOW_OK;
      break;
    case GST_EVENT_GAP:
      has_prerolled_ = true;
      [[fallthrough]];
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      send_segment();
      break;
    default:
      if (needs_segment_ && GST_EVENT_IS_STICKY(event.get())) {
        waiting_.push_back(std::move(event));
        return true;
      }
  }
  return gst_pad_push_event(pad_, event.release());
}

void SrcPad::negotiate() {
  auto caps = agree_on_caps(pad_, caps_of(media_, format_).get());
  is_peer_ours_ = feeds_our_filter_or_sink(pad_);
  const auto current = own(gst_pad_get_current_caps(pad_));
  if (!current || !gst_caps_is_equal(current.get(), caps.get()))
    gst_pad_push_event(pad_, gst_event_new_caps(caps.get()));
}

void SrcPad::send_segment() {
  if (!std::exchange(needs_segment_, false)) return;
  const GstSegment segment = clock_.time_segment();
  GstEvent* event = gst_event_new_segment(&segment);
  gst_event_set_seqnum(event, segment_seqnum_);
  gst_pad_push_event(pad_, event);
  for (auto& waiting : std::exchange(waiting_, {})) gst_pad_push_event(pad_, waiting.release());
}

void SrcPad::push(Owned<GstBuffer> buffer, std::int64_t first_frame, std::int64_t end_frame) {
  if (flow_ != GST_FLOW_OK) return;
  if (gst_pad_check_reconfigure(pad_)) negotiate();
  send_segment();
  stamp(buffer.get(), first_frame, end_frame, format_.signal.rate, clock_.origin());
  if (std::exchange(next_frame_, end_frame) != first_frame)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (std::exchange(origin_, clock_.origin()).value_or(clock_.origin()) != clock_.origin())
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  has_prerolled_ = true;
  flow_ = gst_pad_push(pad_, buffer.release());
}

void SrcPad::push_events() {
  const Events events = *std::exchange(events_, std::nullopt);
  push(packed(events), events.first_frame, events.end_frame);
}

}  // namespace dsp::gst
