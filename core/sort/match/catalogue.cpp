#include "core/sort/match/catalogue.h"

#include <fmt/format.h>

namespace dsp::sorting {

void SortedSpike::add_to(Events& events) const {
  events.records.push_back(event);
  const auto bytes = std::as_bytes(std::span(&fields, 1));
  events.more.insert(events.more.end(), bytes.begin(), bytes.end());
}

void SpikeTotals::warn_of_artefacts(const Logger& logger) const {
  if (100 * dropped <= spikes) return;
  logger.warn(fmt::format(
      "{} fits lay within artefacts or far too much noise and are left out, beside {} spikes that are kept",
      dropped, spikes));
}

Catalogue::Catalogue(const Scene& scene, const std::vector<Unit>& units)
    : scene_(scene), units_(units), leaders_(leaders_of(units)) {
  for (const Unit& unit : units) outlines_.emplace_back(scene, unit);
}

void Catalogue::describe(SortedUnits& sorted) const {
  const BasisWindow& window = scene_.basis.window;
  sorted.frames = window.length;
  sorted.peak_frame = window.peak;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    if (units_[index].id == Unit::hidden || leaders_[index] != index) continue;
    sorted.units.resize(std::max<std::size_t>(sorted.units.size(), units_[index].id + 1));
    SortedUnits::Unit& unit = sorted.units[units_[index].id] = {};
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

SiteRange Catalogue::sites_to_cut(std::uint32_t unit, const Placement& placement) const {
  const Unit& leader = units_[leaders_[unit]];
  const SiteRange features = outlines_[leaders_[unit]].feature_range;
  const float moved_um = placement.drifts_um[unit] - leader.usual_drift_um, spare_um = moved_um == 0 ? 0 : 20;
  return scene_.sites.between(leader.shank, scene_.sites.y_um[features.first] + moved_um - spare_um,
                              scene_.sites.y_um[features.end - 1] + moved_um + spare_um);
}

// A spike's waveform is its template at the usual drift, plus its residual moved there. So neither features
// nor amplitudes change with the drift.
SortedSpike Catalogue::label(const Spike& spike, std::int64_t frame, const Placement& placement,
                             WaveformView residual) const {
  const Unit& leader = units_[leaders_[spike.unit]];
  const Outline &usual = outlines_[leaders_[spike.unit]], &own = outlines_[spike.unit];
  const float moved_um = placement.drifts_um[spike.unit] - leader.usual_drift_um;
  Waveform waveform = scene_.kriging.moved(residual, -moved_um, usual.feature_range);
  if (&own == &usual) {
    waveform.add(own.waveform, spike.scale);
  } else {
    waveform.add(units_[spike.unit].at(leader.usual_drift_um), spike.scale);
  }
  SortedSpike::Fields fields{leader.id, spike.scale};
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
  return {{frame, static_cast<std::int32_t>(channel(spike.unit)),
           scene_.basis.shapes.row(own.peak_frame).dot(waveform[usual.peak_site])},
          fields};
}

}  // namespace dsp::sorting
