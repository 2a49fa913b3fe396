#include "gst/base/src_pad.h"

#include <algorithm>

#include "gst/base/element.h"
#include "gst/base/origin_events.h"

namespace dsp::gst {
namespace {

/// Returns a callback that posts a failure to map memory as the element's error. It holds a weak reference,
/// since the memory may outlive the element.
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

void SrcPad::start(const FrameClock& clock, MediaType signal_media, Stream* stream) {
  state_.emplace(State{.clock = clock,
                       .signal_media = signal_media,
                       .stream = stream,
                       .on_map_failure = map_failure_of(GST_PAD_PARENT(pad_)),
                       .segment_seqnum = gst_util_seqnum_next(),
                       .flow = GST_FLOW_OK});
}

OutputConstraints SrcPad::constraints(const Signal& input) const {
  return constraints_of_peer(pad_, state_->signal_media, input);
}

void SrcPad::configure(const StreamFormat& format) {
  state_->format = format;
  gst_pad_check_reconfigure(pad_);
  negotiate();
  gst_pad_push_event(pad_, new_table_event(format.format, format.signal.table).release());
}

bool SrcPad::wants_faults() const { return are_faults_wanted(pad_); }

bool SrcPad::lists_faults() const { return are_faults_wanted(pad_, FaultUse::listing); }

void SrcPad::set_origin(const Origin& origin) { forward(new_origin_event(origin, pad_)); }

void SrcPad::note(const Faults& faults) { gst_pad_push_event(pad_, new_faults_event(faults).release()); }

void SrcPad::push(StoredBlock block) {
  const std::int64_t end_frame =
      block.first_frame + static_cast<std::int64_t>(block.size_bytes() / state_->format.frame_bytes());
  if (state_->stream && !state_->is_peer_ours) state_->stream->flush();
  push_frames(block.bytes.empty()
                  ? own(gst_buffer_new_memdup(block.borrowed.data(), block.borrowed.size()))
                  : new_buffer({std::move(block.bytes), block.was_block}, state_->on_map_failure),
              block.first_frame, end_frame);
}

void SrcPad::push(const Events& events) {
  const std::size_t size = events.packed_bytes();
  auto* const bytes = static_cast<std::byte*>(g_malloc(size));
  events.pack({bytes, size});
  push_frames(own(size == 0 ? gst_buffer_new() : gst_buffer_new_wrapped(bytes, size)), events.first_frame,
              events.end_frame);
}

void SrcPad::push_frames(Owned<GstBuffer> buffer, std::int64_t first_frame, std::int64_t end_frame) {
  State& state = *state_;
  if (state.flow != GST_FLOW_OK) return;
  if (gst_pad_check_reconfigure(pad_)) negotiate();
  const std::int64_t origin = state.clock.origin();
  stamp(buffer.get(), first_frame, end_frame, state.format.signal.rate, origin);
  if (std::exchange(state.next_frame, end_frame) != first_frame)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (std::exchange(state.origin, origin).value_or(origin) != origin)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  push_buffer(std::move(buffer));
}

void SrcPad::push_buffer(Owned<GstBuffer> buffer) {
  if (state_->flow != GST_FLOW_OK) return;
  send_segment();
  state_->has_prerolled = true;
  state_->flow = gst_pad_push(pad_, buffer.release());
}

void SrcPad::let_preroll(std::int64_t time) {
  if (state_->has_prerolled) return;
  const auto start = static_cast<std::int64_t>(state_->clock.time_segment().start);
  forward(own(gst_event_new_gap(std::max(time, start), 0)));
}

bool SrcPad::forward(Owned<GstEvent> event) {
  State& state = *state_;
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_STREAM_START: {
      const bool is_taken = gst_pad_push_event(pad_, event.release());
      // The next element forgets its table at a new stream, and `configure` follows only if ours changes.
      if (!state.format.signal.table.empty())
        gst_pad_push_event(pad_, new_table_event(state.format.format, state.format.signal.table).release());
      return is_taken;
    }
    case GST_EVENT_SEGMENT:
      state.segment_seqnum = gst_event_get_seqnum(event.get());
      state.has_sent_segment = false;
      if (state.flow == GST_FLOW_EOS) state.flow = GST_FLOW_OK;
      return true;
    case GST_EVENT_FLUSH_STOP:
      state.has_sent_segment = state.has_prerolled = false;
      state.next_frame.reset();
      state.flow = GST_FLOW_OK;
      break;
    case GST_EVENT_GAP:
      state.has_prerolled = true;
      [[fallthrough]];
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      send_segment();
      break;
    default:
      if (!state.has_sent_segment && GST_EVENT_IS_STICKY(event.get())) {
        state.waiting.push_back(std::move(event));
        return true;
      }
  }
  return gst_pad_push_event(pad_, event.release());
}

Owned<GstCaps> SrcPad::offer(GstCaps* caps) {
  auto agreed = agree_on_caps(pad_, caps);
  const auto current = own(gst_pad_get_current_caps(pad_));
  if (!current || !gst_caps_is_equal(current.get(), agreed.get()))
    gst_pad_push_event(pad_, gst_event_new_caps(agreed.get()));
  return agreed;
}

void SrcPad::negotiate() {
  const StreamFormat& format = state_->format;
  state_->is_peer_ours = feeds_our_filter_or_sink(pad_);
  const auto caps = caps_of(format.holds_events() ? MediaType::events : state_->signal_media, format);
  const auto is_in_place = [&](const Channel& channel) {
    return channel.name == std::to_string(&channel - format.signal.table.data());
  };
  if (input_ && !format.holds_events() &&
      (!may_rearrange_ || std::ranges::all_of(format.signal.table, is_in_place)))
    copy_channel_mask(input_, format.signal.channels(), caps.get());
  offer(caps.get());
}

void SrcPad::send_segment() {
  if (std::exchange(state_->has_sent_segment, true)) return;
  const GstSegment segment = state_->clock.time_segment();
  GstEvent* event = gst_event_new_segment(&segment);
  gst_event_set_seqnum(event, state_->segment_seqnum);
  gst_pad_push_event(pad_, event);
  for (auto& waiting : std::exchange(state_->waiting, {})) gst_pad_push_event(pad_, waiting.release());
}

}  // namespace dsp::gst
