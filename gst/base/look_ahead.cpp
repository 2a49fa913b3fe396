#include "gst/base/look_ahead.h"

#include <algorithm>

#include "gst/base/element.h"
#include "gst/base/peers.h"

namespace dsp::gst {

double look_ahead_before(GstElement* element) {
  // Each way that is still to be followed, with its look-ahead so far.
  std::vector<std::pair<Owned<GstElement>, double>> ways;
  ways.emplace_back(retain(element), 0);
  double longest_s = 0;
  while (!ways.empty()) {
    const auto [last, sum_s] = std::move(ways.back());
    ways.pop_back();
    longest_s = std::max(longest_s, sum_s);
    for (const auto& pad : pads_of(last.get(), GST_PAD_SINK)) {
      const auto peer = real_peer(pad.get());
      auto feeder = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
      const Element* ours = Element::of(feeder.get());
      if (feeder) ways.emplace_back(std::move(feeder), sum_s + (ours ? ours->look_ahead_s() : 0));
    }
  }
  return longest_s;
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
