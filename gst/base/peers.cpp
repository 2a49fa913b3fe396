#include "gst/base/peers.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace dsp::gst {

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
