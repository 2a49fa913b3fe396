#include "gst/base/origin_events.h"

#include "gst/base/peers.h"

namespace dsp::gst {
namespace {

constexpr const char *origin_name = "dsp-origin", *faults_name = "dsp-faults";

const char* query_name(FaultUse use) {
  return use == FaultUse::screening ? "dsp-wants-faults" : "dsp-lists-faults";
}

struct SentOrigin {
  Origin origin;
  /// It is only compared.
  const GstPad* sender;
};

/// The object is attached to the event and is no field, so a copy of the event has none.
template <class Payload>
Owned<GstEvent> new_event(GstEventType type, const char* name, Payload payload) {
  auto event = own(gst_event_new_custom(type, gst_structure_new_empty(name)));
  gst_mini_object_set_qdata(GST_MINI_OBJECT(event.get()), g_quark_from_static_string(name),
                            new Payload(std::move(payload)),
                            [](gpointer dead) { delete static_cast<Payload*>(dead); });
  return event;
}

template <class Payload>
const Payload* payload_of(GstEvent* event, const char* name) {
  return static_cast<const Payload*>(
      gst_mini_object_get_qdata(GST_MINI_OBJECT(event), g_quark_from_static_string(name)));
}

}  // namespace

Owned<GstEvent> new_origin_event(const Origin& origin, GstPad* sender) {
  return new_event(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, origin_name, SentOrigin{origin, sender});
}

std::optional<Origin> parse_origin_event(GstEvent* event, GstPad* receiver) {
  const auto* sent = payload_of<SentOrigin>(event, origin_name);
  if (!sent) return std::nullopt;
  Origin origin = sent->origin;
  if (producer_of(receiver).get() != sent->sender) origin.replay.reset();
  return origin;
}

Owned<GstEvent> new_faults_event(const Faults& faults) {
  return new_event(GST_EVENT_CUSTOM_DOWNSTREAM, faults_name, faults);
}

const Faults* parse_faults_event(GstEvent* event) { return payload_of<Faults>(event, faults_name); }

bool is_origin_or_faults(GstEvent* event) {
  return gst_event_has_name(event, origin_name) || gst_event_has_name(event, faults_name);
}

bool are_faults_wanted(GstPad* source, FaultUse use) {
  return gst_pad_peer_query(
      source, own(gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(query_name(use)))).get());
}

bool asks_if_faults_are_wanted(GstQuery* query, FaultUse use) {
  return GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM &&
         gst_structure_has_name(gst_query_get_structure(query), query_name(use));
}

}  // namespace dsp::gst
