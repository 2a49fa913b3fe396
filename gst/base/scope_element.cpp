#include "gst/base/scope_element.h"

namespace dsp::gst {

void ScopeElement::init_class(GstElementClass* type) {
  add_pad_template(type, GST_PAD_SINK, caps_of(MediaType::any_signal));
  add_pad_template(type, "events", GST_PAD_SINK, caps_of(MediaType::events));
  add_pad_template(type, GST_PAD_SRC, PictureEmitter::template_caps());
}

ScopeElement::ScopeElement(GstElement* element)
    : Element(element),
      sink_(add_pad("sink")),
      events_(add_pad("events")),
      source_(add_pad("src")),
      upstream_(sink_) {
  for (GstPad* pad : {sink_, events_}) {
    GST_PAD_SET_ACCEPT_TEMPLATE(pad);
    GST_PAD_SET_ACCEPT_INTERSECT(pad);
    gst_pad_set_chain_function(pad, [](GstPad* input, GstObject* parent, GstBuffer* buffer) {
      return as<ScopeElement>(parent).chain(input, own(buffer));
    });
    gst_pad_set_event_function(pad, [](GstPad* input, GstObject* parent, GstEvent* event) -> gboolean {
      return as<ScopeElement>(parent).sink_event(input, own(event));
    });
  }
  // What comes from downstream concerns the signal. Behind a tee, the events follow its seeks.
  gst_pad_set_event_function(source_, [](GstPad*, GstObject* parent, GstEvent* event) -> gboolean {
    ScopeElement& self = as<ScopeElement>(parent);
    return GST_EVENT_TYPE(event) == GST_EVENT_SEEK ? self.upstream_.seek(own(event))
                                                   : gst_pad_push_event(self.sink_, event);
  });
  gst_pad_set_query_function(source_, [](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
    const auto is_answered = as<ScopeElement>(parent).upstream_.answer(query);
    return is_answered ? *is_answered : gst_pad_query_default(pad, parent, query);
  });
}

void ScopeElement::stop() noexcept {
  upstream_.set_timing(std::nullopt);
  run_.reset();
}

void ScopeElement::Sightings::take(const Events& events) {
  if (signal.rate.seconds(events.first_frame) < until_s) list.clear();
  for (const Event& event : events.records)
    list.push_back({signal.rate.seconds(event.frame), signal.table[event.channel].name});
  until_s = signal.rate.seconds(events.end_frame);
}

ScopeElement::Run::Run(ScopeElement& owner)
    : scope_element(owner),
      signal(owner.sink_, owner.stream(), owner.logger(), *this),
      events(owner.events_, owner.stream(), owner.logger(), sightings),
      src_pad(owner.source_, signal.clock()) {}

void ScopeElement::Run::configure(const OpContext& setup) {
  const Scope::Settings settings = scope_element.scope_settings();
  scope.emplace(setup, settings);
  const Rate rate = setup.input.rate;
  scope_element.upstream_.set_timing(
      {{signal.units(), rate.times({1, scope->hop_frames()}),
        signal.clock().segment().format == GST_FORMAT_BYTES,
        static_cast<GstClockTime>(nanoseconds(rate, scope->latency_frames()))}});
  src_pad.configure(settings.width, settings.height, rate, scope->hop_frames());
  if (setup.is_live)
    gst_element_post_message(scope_element.element(),
                             gst_message_new_latency(GST_OBJECT(scope_element.element())));
}

void ScopeElement::Run::process(const Block& block) {
  if (scope_element.values().take_change()) scope->update(scope_element.scope_settings());
  scope->process(block);
  show();
  src_pad.let_preroll();
}

void ScopeElement::Run::show() {
  const bool waits = gst_pad_is_linked(scope_element.events_) && !signal.is_live();
  const double until_s = waits ? sightings.until_s : INFINITY;
  while (scope && flow == GST_FLOW_OK) {
    const auto picture = scope->next(sightings.list, until_s);
    if (!picture) break;
    flow = src_pad.put(*picture);
  }
  if (end && (std::isinf(until_s) || flow != GST_FLOW_OK)) src_pad.forward(std::move(end));
}

GstFlowReturn ScopeElement::chain(GstPad* pad, Owned<GstBuffer> buffer) {
  const std::scoped_lock lock(lock_);
  run_->has_failed = run_->has_failed || !guarded([&] {
                       (pad == sink_ ? run_->signal : run_->events).take(buffer.get());
                       run_->show();
                     });
  if (run_->has_failed) return GST_FLOW_ERROR;
  // The signal's flush must not stop the events for good.
  return pad == events_ && run_->flow == GST_FLOW_FLUSHING ? GST_FLOW_OK : run_->flow;
}

bool ScopeElement::sink_event(GstPad* pad, Owned<GstEvent> event) {
  if (!GST_EVENT_IS_SERIALIZED(event.get()))
    return pad == events_ || gst_pad_push_event(source_, event.release());
  const GstEventType type = GST_EVENT_TYPE(event.get());
  const bool is_end = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
  const std::scoped_lock lock(lock_);
  run_->has_failed = run_->has_failed || !guarded([&] {
                       (pad == sink_ ? run_->signal : run_->events).take(event.get());
                       if (pad == events_ && type == GST_EVENT_FLUSH_STOP) {
                         run_->sightings.list.clear();
                         run_->sightings.until_s = 0;
                       } else if (type == GST_EVENT_FLUSH_STOP) {
                         if (run_->scope) run_->scope->reset();
                         run_->end.reset();
                         run_->flow = GST_FLOW_OK;
                       }
                       if (is_end && pad == events_) run_->sightings.until_s = INFINITY;
                       if (is_end && pad == sink_) run_->end = std::move(event);
                       if (is_end) run_->show();
                     });
  return pad == events_ || !event || run_->src_pad.forward(std::move(event));
}

}  // namespace dsp::gst
