#include "gst/base/look_ahead.h"

#include <algorithm>

#include "gst/base/element.h"
#include "gst/base/peers.h"

namespace dsp::gst {

namespace {

double look_ahead_beyond(GstElement* element, GstPadDirection direction) {
  // Each way that is still to be followed, with its look-ahead so far.
  std::vector<std::pair<Owned<GstElement>, double>> ways;
  ways.emplace_back(retain(element), 0);
  double longest_s = 0;
  while (!ways.empty()) {
    const auto [last, sum_s] = std::move(ways.back());
    ways.pop_back();
    longest_s = std::max(longest_s, sum_s);
    for (const auto& pad : pads_of(last.get(), direction)) {
      const auto peer = real_peer(pad.get());
      auto neighbour = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
      const Element* ours = Element::of(neighbour.get());
      if (neighbour) ways.emplace_back(std::move(neighbour), sum_s + (ours ? ours->look_ahead_s() : 0));
    }
  }
  return longest_s;
}

}  // namespace

double look_ahead_around(GstElement* element) {
  return look_ahead_beyond(element, GST_PAD_SINK) + look_ahead_beyond(element, GST_PAD_SRC);
}

std::optional<double> max_latency_for(GstElement* element) {
  const auto feeds = [](GstElement* first, GstElement* last) {
    return std::ranges::any_of(elements_up_from(last), [&](const auto& one) { return one.get() == first; });
  };
  std::optional<double> lowest_s;
  for (const auto& other : elements_in_pipeline(element)) {
    const Element* ours = Element::of(other.get());
    const std::optional<double> limit_s = ours ? ours->max_latency_s() : std::nullopt;
    if (limit_s && (feeds(other.get(), element) || feeds(element, other.get())))
      lowest_s = std::min(*limit_s, lowest_s.value_or(*limit_s));
  }
  return lowest_s;
}

}  // namespace dsp::gst
