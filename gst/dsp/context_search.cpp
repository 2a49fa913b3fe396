#include "gst/dsp/context_search.h"

#include <algorithm>

#include "core/run/check/choose_device.h"
#include "gst/dsp/context.h"

namespace dsp::gst {
namespace {

constexpr const char* offer_key = "gst-dsp-offer";

Owned<GstDspContext> offer_of(GstElement* element) {
  const GDuplicateFunc take_reference = [](gpointer context, gpointer) {
    return context ? gst_object_ref(context) : nullptr;
  };
  return own(
      static_cast<GstDspContext*>(g_object_dup_data(G_OBJECT(element), offer_key, take_reference, nullptr)));
}

Owned<GstObject> parent_of(gpointer object) { return own(gst_object_get_parent(GST_OBJECT(object))); }

template <class Item>
std::vector<Owned<Item>> collect(const Owned<GstIterator>& iterator) {
  std::vector<Owned<Item>> items;
  const GstIteratorForeachFunction add = [](const GValue* item, gpointer list) {
    static_cast<decltype(items)*>(list)->emplace_back(static_cast<Item*>(g_value_dup_object(item)));
  };
  while (gst_iterator_foreach(iterator.get(), add, &items) == GST_ITERATOR_RESYNC) {
    items.clear();
    gst_iterator_resync(iterator.get());
  }
  return items;
}

std::vector<Offer> offers_in(GstObject* bin) {
  std::vector<Offer> offers;
  if (!GST_IS_BIN(bin)) return offers;
  for (auto& element : collect<GstElement>(own(gst_bin_iterate_recurse(GST_BIN(bin))))) {
    if (auto context = offer_of(element.get())) offers.push_back({std::move(element), std::move(context)});
  }
  return offers;
}

Owned<GstDspContext> ask_peers(const Owned<GstIterator>& pads) {
  for (const auto& pad : collect<GstPad>(pads)) {
    const auto query = own(gst_query_new_context(GST_DSP_CONTEXT_TYPE));
    GstContext* answer = nullptr;
    if (gst_pad_peer_query(pad.get(), query.get())) gst_query_parse_context(query.get(), &answer);
    if (auto context = own(gst_dsp_context_from_context(answer))) return context;
  }
  return {};
}

void announce(GstElement* element, GstDspContext* context) {
  gst_element_post_message(
      element, gst_message_new_have_context(GST_OBJECT(element), share(context, false).release()));
}

/// Warns if several dspcontext elements offer different contexts. A bin keeps only the last offer, which the
/// user did not choose.
void warn_if_ambiguous(GstElement* element, GstDspContext* taken, const Logger& logger) {
  for (auto bin = parent_of(element); bin; bin = parent_of(bin.get())) {
    const std::vector<Offer> offers = offers_in(bin.get());
    if (offers.empty()) continue;
    const auto is_taken = [&](const Offer& offer) {
      return &stream_of(offer.context.get()) == &stream_of(taken);
    };
    const auto giver = std::ranges::find_if(offers, is_taken);
    if (giver != offers.end() && !std::ranges::all_of(offers, is_taken)) {
      logger.warn(
          fmt::format("none of the {} dspcontext elements is upstream or downstream, so {} was taken; link "
                      "one to this element to choose",
                      offers.size(), own(gst_element_get_name(giver->element.get())).get()));
    }
    return;
  }
}

}  // namespace

Owned<GstDspContext> find_context(GstElement* element, const Logger& logger) {
  if (auto context = ask_peers(own(gst_element_iterate_sink_pads(element)))) return context;
  if (auto context = ask_peers(own(gst_element_iterate_src_pads(element)))) return context;
  if (auto context = application_context(element)) return context;

  gst_element_post_message(element, gst_message_new_need_context(GST_OBJECT(element), GST_DSP_CONTEXT_TYPE));
  auto context =
      own(gst_dsp_context_from_context(own(gst_element_get_context(element, GST_DSP_CONTEXT_TYPE)).get()));
  // A bin drops its context on the way back to READY, while the dspcontext elements in it keep their offers.
  for (auto bin = parent_of(element); bin && !context; bin = parent_of(bin.get())) {
    if (auto offers = offers_in(bin.get()); !offers.empty()) context = std::move(offers.front().context);
  }
  if (context) {
    warn_if_ambiguous(element, context.get(), logger);
    return context;
  }

  context = new_context(choose_device({}, logger));
  announce(element, context.get());
  return context;
}

Owned<GstDspContext> application_context(GstElement* element) {
  const auto shared = own(gst_element_get_context(element, GST_DSP_CONTEXT_TYPE));
  return own(shared && gst_context_is_persistent(shared.get()) ? gst_dsp_context_from_context(shared.get())
                                                               : nullptr);
}

void offer_context(GstElement* element, GstDspContext* context) {
  g_object_set_data_full(G_OBJECT(element), offer_key, retain(context).release(),
                         context ? gst_object_unref : nullptr);
  if (context) announce(element, context);
}

bool answer_with_offer(GstElement* element, GstQuery* query) {
  const gchar* type = nullptr;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type(query, &type) ||
      !g_str_equal(type, GST_DSP_CONTEXT_TYPE)) {
    return false;
  }
  const auto context = offer_of(element);
  if (context) gst_query_set_context(query, share(context.get(), false).get());
  return context != nullptr;
}

std::vector<Offer> offers_in_pipeline(GstElement* member) {
  auto top = retain(GST_OBJECT(member));
  while (auto parent = parent_of(top.get())) top = std::move(parent);
  return offers_in(top.get());
}

}  // namespace dsp::gst
