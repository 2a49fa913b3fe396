#include "core/sort/match/labeller.h"

#include <cstring>

#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

/// The fields of `sorted_spike_fields`.
struct SpikeFields {
  std::int32_t unit;
  float scale, x_um, y_um;
  float features[spike_components][spike_feature_channels];
};

}  // namespace

Labeller::Labeller(Stream& stream, const Scene& scene, const std::vector<Unit>& units, std::size_t lag)
    : stream_(stream),
      scene_(scene),
      units_(units),
      lag_(lag),
      leaders_(leaders_of(units)),
      residual_(stream, scene) {
  std::vector<const Unit*> all;
  for (const Unit& unit : units) {
    all.push_back(&unit);
    outlines_.emplace_back(scene, unit);
  }
  if (!all.empty()) matcher_.emplace(stream, scene).set_units(std::move(all));
}

void Labeller::describe(SortedUnits& sorted) const {
  const BasisWindow& window = scene_.basis.window;
  sorted.frames = window.length;
  sorted.peak_frame = window.peak;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    if (units_[index].id == Unit::hidden || leaders_[index] != index) continue;
    sorted.units.resize(std::max<std::size_t>(sorted.units.size(), units_[index].id + 1));
    SortedUnits::Unit& unit = sorted.units[units_[index].id];
    const Outline& usual = outlines_[index];
    const SiteRange range = usual.waveform.range;
    const std::vector<std::uint32_t>& channels = scene_.sites.channels;
    unit.channels.assign(channels.begin() + range.first, channels.begin() + range.end);
    unit.peak_channel = channels[usual.peak_site];
    for (const std::uint32_t site : usual.feature_sites) unit.feature_channels.push_back(channels[site]);
    const TimeBasis::Columns shapes = delayed(scene_.basis.shapes, window.peak - usual.peak_frame);
    for (int frame = 0; frame < window.length; ++frame) {
      for (const Shape& shape : usual.waveform.shapes) unit.waveform.push_back(shapes.row(frame).dot(shape));
    }
  }
}

void Labeller::push(const Batch& batch, const Receive& receive) {
  if (!matcher_) return receive({batch.first_frame, batch.end_frame});
  Batch& own = matching_.emplace_back(batch).batch;
  own.window = residual_.take_sites(batch.window);
  matcher_->start(own.window, batch.middle_s(scene_.rate));
  advance(lag_, receive);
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

void Labeller::cut_residuals(Work& work) {
  work.matched = matcher_->finish();
  residual_.subtract(work.batch.window, work.matched);
  std::vector<Spike>& spikes = work.matched.spikes;
  const auto frame_of = [&](const Spike& spike) {
    return work.batch.frame_of(spike.start, outlines_[spike.unit].peak_frame);
  };
  std::erase_if(spikes, [&](const Spike& spike) {
    return units_[spike.unit].id == Unit::hidden || frame_of(spike) < work.batch.first_frame ||
           frame_of(spike) >= work.batch.end_frame;
  });
  std::ranges::stable_sort(spikes, {}, [&](const Spike& spike) {
    return std::pair(frame_of(spike), scene_.sites.channels[outlines_[leaders_[spike.unit]].peak_site]);
  });
  std::vector<SiteRange> ranges;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    const Unit& leader = units_[leaders_[index]];
    const SiteRange features = outlines_[leaders_[index]].feature_range;
    const float moved_um = work.matched.placement->drifts_um[index] - leader.usual_drift_um,
                spare_um = moved_um == 0 ? 0 : 20;
    ranges.push_back(scene_.sites.between(leader.shank,
                                          scene_.sites.y_um[features.first] + moved_um - spare_um,
                                          scene_.sites.y_um[features.end - 1] + moved_um + spare_um));
  }
  for (const Spike& spike : spikes) work.cuts.push_back({spike.start, ranges[spike.unit]});
  work.residuals = residual_.cut(work.batch.window, work.cuts);
  work.batch.window.samples = {};
}

// A spike's waveform is its template at the usual drift, plus its residual moved there. So neither features
// nor amplitudes change with the drift.
Events Labeller::events_of(const Work& work) const {
  const std::vector<Spike>& spikes = work.matched.spikes;
  Events events{work.batch.first_frame, work.batch.end_frame,
                std::vector<Event>(spikes.size(), {.channel = -1}),
                std::vector<std::byte>(spikes.size() * sizeof(SpikeFields))};
  std::vector<const Shape*> residuals{work.residuals.shapes()};
  for (const Cut& cut : work.cuts) residuals.push_back(residuals.back() + cut.sites.size());

  const auto label = [&](std::size_t index) {
    const Spike& spike = spikes[index];
    const Unit& leader = units_[leaders_[spike.unit]];
    const Outline &usual = outlines_[leaders_[spike.unit]], &own = outlines_[spike.unit];
    const float moved_um = work.matched.placement->drifts_um[spike.unit] - leader.usual_drift_um;
    Waveform waveform =
        scene_.kriging.moved({work.cuts[index].sites, residuals[index]}, -moved_um, usual.feature_range);
    if (&own == &usual) {
      waveform.add(own.waveform, spike.scale);
    } else {
      waveform.add(units_[spike.unit].at(leader.usual_drift_um), spike.scale);
    }
    if (is_misfit(scene_.noise, {work.cuts[index].sites, residuals[index]},
                  spike.scale * spike.scale * work.matched.placement->templates[spike.unit].energy))
      return;
    SpikeFields fields{leader.id, spike.scale};
    float mass = 0;
    for (std::size_t slot = 0; const std::uint32_t site : usual.feature_sites) {
      for (std::size_t component = 0; component < spike_components; ++component)
        fields.features[component][slot] = waveform[site][static_cast<Eigen::Index>(component)];
      const float weight = waveform[site].head<spike_components>().squaredNorm() + 1e-30F;
      fields.x_um += weight * scene_.sites.x_um[site];
      fields.y_um += weight * scene_.sites.y_um[site];
      mass += weight;
      ++slot;
    }
    fields.x_um /= mass;
    fields.y_um = fields.y_um / mass + moved_um;
    events.records[index] = {work.batch.frame_of(spike.start, own.peak_frame),
                             static_cast<std::int32_t>(scene_.sites.channels[usual.peak_site]),
                             scene_.basis.shapes.row(own.peak_frame).dot(waveform[usual.peak_site])};
    std::memcpy(&events.more[index * sizeof fields], &fields, sizeof fields);
  };
  stream_.device().host_threads().for_each_run(spikes.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) label(index);
  });
  events.erase_if([](const Event& event) { return event.channel < 0; });
  return events;
}

}  // namespace dsp::sorting
