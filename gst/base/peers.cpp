#include "gst/base/peers.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace dsp::gst {
namespace {

template <class Object>
std::vector<Owned<Object>> all_from(GstIterator* items) {
  const auto iterator = own(items);
  std::vector<Owned<Object>> all;
  const GstIteratorForeachFunction add = [](const GValue* item, gpointer to) {
    static_cast<decltype(all)*>(to)->push_back(retain(static_cast<Object*>(g_value_get_object(item))));
  };
  while (gst_iterator_foreach(items, add, &all) == GST_ITERATOR_RESYNC) {
    all.clear();
    gst_iterator_resync(items);
  }
  return all;
}

Elements walk_up_from(GstElement* last, bool follows_markers) {
  Elements found;
  found.push_back(retain(last));
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (const auto& pad : pads_of(found[index].get(), GST_PAD_SINK)) {
      if (!follows_markers && name_of(pad.get()) == "events") continue;
      const auto peer = real_peer(pad.get());
      auto feeder = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
      if (feeder && std::ranges::find(found, feeder) == found.end()) found.push_back(std::move(feeder));
    }
  }
  return found;
}

}  // namespace

std::string name_of(gpointer object) { return own(gst_object_get_name(GST_OBJECT(object))).get(); }

Owned<GstElement> pipeline_of(GstElement* member) {
  auto top = retain(member);
  while (auto parent = own(GST_ELEMENT_CAST(gst_element_get_parent(top.get())))) top = std::move(parent);
  return top;
}

Elements elements_in_pipeline(GstElement* member) {
  auto top = pipeline_of(member);
  Elements all;
  if (GST_IS_BIN(top.get())) {
    all = all_from<GstElement>(gst_bin_iterate_recurse(GST_BIN(top.get())));
    std::erase_if(all, [](const auto& element) { return GST_IS_BIN(element.get()); });
  } else {
    all.push_back(std::move(top));
  }
  return all;
}

Elements elements_up_from(GstElement* last) { return walk_up_from(last, true); }

Elements main_line_up_from(GstElement* last) { return walk_up_from(last, false); }

std::vector<Owned<GstPad>> pads_of(GstElement* element, GstPadDirection direction) {
  return all_from<GstPad>(direction == GST_PAD_SRC ? gst_element_iterate_src_pads(element)
                                                   : gst_element_iterate_sink_pads(element));
}

Owned<GstPad> real_peer(GstPad* pad) {
  auto peer = own(gst_pad_get_peer(pad));
  while (peer && GST_IS_PROXY_PAD(peer.get())) {
    const auto inner = own(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer.get())));
    peer = own(inner ? gst_pad_get_peer(GST_PAD(inner.get())) : nullptr);
  }
  return peer;
}

Owned<GstPad> producer_of(GstPad* sink) {
  constexpr std::array<std::string_view, 5> transparent{"queue", "queue2", "tee", "capsfilter", "dspcontext"};
  for (auto pad = real_peer(sink);;) {
    const auto element = own(pad ? gst_pad_get_parent_element(pad.get()) : nullptr);
    GstElementFactory* factory = element ? gst_element_get_factory(element.get()) : nullptr;
    if (!factory || std::ranges::count(transparent, GST_OBJECT_NAME(factory)) == 0) return pad;
    pad = real_peer(own(gst_element_get_static_pad(element.get(), "sink")).get());
  }
}

}  // namespace dsp::gst
