#include "core/sort/match/labeller.h"

namespace dsp::sorting {

Labeller::Labeller(Stream& stream, const Scene& scene, const std::vector<Unit>& units)
    : stream_(stream), scene_(scene), catalogue_(scene, units), residual_(stream, scene) {
  if (!units.empty()) matcher_.emplace(stream, scene).set_units(pointers_to(units));
}

void Labeller::push(const Batch& batch, const Receive& receive) {
  if (!matcher_) return receive({batch.first_frame, batch.end_frame});
  Batch& own = matching_.emplace_back(batch).batch;
  own.window = residual_.take_sites(batch.window);
  matcher_->start(own.window, batch.middle_s(scene_.rate));
  advance(stream_.device().limits().blocks_ahead, receive);
}

void Labeller::advance(std::size_t lag, const Receive& receive) {
  for (; matching_.size() > lag; matching_.pop_front())
    cut_residuals(cutting_.emplace_back(std::move(matching_.front())));
  for (; cutting_.size() > lag; cutting_.pop_front()) {
    const Work& work = cutting_.front();
    Events events = events_of(work);
    totals_.seconds += scene_.rate.seconds(events.end_frame - events.first_frame);
    totals_.spikes += events.records.size();
    totals_.dropped += work.matched.dropped + work.matched.spikes.size() - events.records.size();
    receive(std::move(events));
  }
}

std::int64_t Labeller::frame_of(const Work& work, const Spike& spike) const {
  return work.batch.frame_of(spike.start, catalogue_.peak_frame(spike.unit));
}

void Labeller::cut_residuals(Work& work) {
  work.matched = matcher_->finish();
  residual_.subtract(work.batch.window, work.matched);
  std::vector<Spike>& spikes = work.matched.spikes;
  std::erase_if(spikes, [&](const Spike& spike) {
    return !catalogue_.shows(spike.unit) || frame_of(work, spike) < work.batch.first_frame ||
           frame_of(work, spike) >= work.batch.end_frame;
  });
  std::ranges::stable_sort(spikes, {}, [&](const Spike& spike) {
    return std::pair(frame_of(work, spike), catalogue_.channel(spike.unit));
  });
  const Placement& placement = *work.matched.placement;
  std::vector<SiteRange> ranges;
  for (std::uint32_t unit = 0; unit < placement.templates.size(); ++unit)
    ranges.push_back(catalogue_.sites_to_cut(unit, placement));
  for (const Spike& spike : spikes) work.cuts.push_back({spike.start, ranges[spike.unit]});
  work.residuals = residual_.cut(work.batch.window, work.cuts);
  work.batch.window.samples = {};
}

Events Labeller::events_of(const Work& work) const {
  const std::vector<Spike>& spikes = work.matched.spikes;
  std::vector<const Shape*> residuals{work.residuals.shapes()};
  for (const Cut& cut : work.cuts) residuals.push_back(residuals.back() + cut.sites.size());
  std::vector<std::optional<SortedSpike>> labelled(spikes.size());
  stream_.device().host_threads().for_each_run(spikes.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) {
      const Placement& placement = *work.matched.placement;
      const WaveformView residual{work.cuts[index].sites, residuals[index]};
      if (!Misfit(scene_.noise, residual).is_artefact(spikes[index].energy(placement)))
        labelled[index] = catalogue_.label(spikes[index], frame_of(work, spikes[index]), placement, residual);
    }
  });
  Events events{work.batch.first_frame, work.batch.end_frame};
  events.more.reserve(spikes.size() * sizeof(SortedSpike::Fields));
  for (const std::optional<SortedSpike>& spike : labelled) {
    if (spike) spike->add_to(events);
  }
  return events;
}

}  // namespace dsp::sorting
