#include "core/sort/model/lost_samples.h"

#include "core/signal/joined_spans.h"

namespace dsp::sorting {

void LostSamples::add(std::int32_t channel, FrameSpan span) {
  if (span.first < span.end) join_span(tracks_[channel], span, &FrameSpan::first, &FrameSpan::end);
}

void LostSamples::forget_before(std::int64_t frame) {
  for (auto& [channel, track] : tracks_) track.erase(track.begin(), first_ending_after(track, frame));
  std::erase_if(tracks_, [](const auto& entry) { return entry.second.empty(); });
}

bool LostSamples::touch(const Scene& scene, SiteRange sites, FrameSpan span) const {
  const auto has_loss = [&](std::int32_t channel) {
    const auto track = tracks_.find(channel);
    if (track == tracks_.end()) return false;
    const auto lost = first_ending_after(track->second, span.first);
    return lost != track->second.end() && lost->first < span.end;
  };
  if (tracks_.empty()) return false;
  for (std::uint32_t site = sites.first; site < sites.end; ++site) {
    if (!scene.is_bad[site] && has_loss(static_cast<std::int32_t>(scene.sites.channels[site]))) return true;
  }
  return has_loss(Fault::all_channels);
}

}  // namespace dsp::sorting
