#include "core/sort/match/placement.h"

#include <cmath>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "kernels/sort/peel.k"
#include "kernels/sort/template_products.k"
#include "kernels/spatial/mix_channels.k"

namespace dsp::sorting {
namespace {

using kernels::unit_panel;
static_assert(unit_panel == kernels::mix_panel);

/// A template with less energy than this cannot be told from noise. A unit has one when it has left the
/// probe.
constexpr float min_matched_energy = 16;

/// The log odds against a spike at any one of about 5000 independent moments in a second, times 2.
float cost_of_spike(float rate_hz) { return 2 * std::log(5000 / std::clamp(rate_hz, 0.1F, 5.0F)); }

/// The lowest score at a whole frame from which a spike may gain.
float lowest_score(float energy, float cost) {
  if (energy < min_matched_energy) return HUGE_VALF;
  const float prior = kernels::scale_prior;
  return 0.9F *
         std::max(std::sqrt((cost + prior) * (energy + prior)) - prior, kernels::min_spike_scale * energy);
}

SiteRange core_of(const Scorer& scorer, const SpatialNoise& noise) {
  const auto energy_at = [&](std::uint32_t site) {
    return scorer.weighted[site].head<scored_shapes>().squaredNorm() / noise.precision()(site, site);
  };
  SiteRange core = scorer.plain.range;
  const float spare = 0.002F * scorer.energy;
  for (float lost = 0; core.size() > 1 && (lost += energy_at(core.first)) < spare;) ++core.first;
  for (float lost = 0; core.size() > 1 && (lost += energy_at(core.end - 1)) < spare;) --core.end;
  return core;
}

/// Cuts arrays out of one buffer, each aligned to 64 bytes.
class Layout {
 public:
  struct Part {
    std::size_t first, size;
  };
  Part add(std::size_t size) {
    return {std::exchange(size_, size_ + round_up(std::max<std::size_t>(size, 1), 16)), size};
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
};

}  // namespace

Placer::Placer(Stream& stream, const Scene& scene, const LaggedShapes& lagged)
    : stream_(stream),
      scene_(scene),
      lagged_(lagged),
      staged_(stream.device(), Space::host, 3),
      uploaded_(stream.device()) {}

void Placer::set_units(std::vector<const Unit*> units) {
  units_ = std::move(units);
  latest_.reset();
  rivals_.resize(units_.size() * kernels::peel_rivals);
  const int max_lag = std::min<int>(kernels::max_rival_lag - 1, scene_.basis.window.peak / 2);
  stream_.device().arena().for_each(units_.size(), [&](std::size_t index) {
    const float drift_um = units_[index]->usual_drift_um;
    const Scorer own(scene_.noise, units_[index]->at(drift_um));
    std::vector<std::pair<float, std::uint32_t>> alike;
    for (auto [other, end] = units_near(units_, index); other < end; ++other) {
      if (other == index) continue;
      const Likeness likeness =
          likeness_of(own, {scene_.noise, units_[other]->at(drift_um)}, lagged_, max_lag);
      if (likeness.cosine > 0.5F)
        alike.emplace_back(-likeness.cosine, other | word(std::lround(likeness.lag) + kernels::max_rival_lag)
                                                         << 16);
    }
    std::ranges::sort(alike);
    for (std::size_t slot = 0; slot < kernels::peel_rivals; ++slot)
      rivals_[index * kernels::peel_rivals + slot] = slot < alike.size() ? alike[slot].second : word(index);
  });
}

std::shared_ptr<const Placement> Placer::at(double time_s) {
  std::vector<float> drifts_um;
  for (const Unit* unit : units_)
    drifts_um.push_back(std::round(4 * scene_.drift_um(unit->shank, time_s, unit->y_um)) / 4);
  if (latest_ && latest_->drifts_um == drifts_um) return latest_;
  const auto placement = std::make_shared<Placement>();
  placement->drifts_um = std::move(drifts_um);
  upload(*placement, make_templates(*placement));
  return latest_ = placement;
}

std::vector<Placer::Panel> Placer::make_templates(Placement& placement) const {
  placement.templates.resize(units_.size());
  std::vector<Panel> panels(divide_up(units_.size(), unit_panel));
  stream_.device().host_threads().for_each_run(panels.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t unit = first * unit_panel; unit < std::min(end * unit_panel, units_.size()); ++unit) {
      const Scorer& made =
          placement.templates[unit] = {scene_.noise, units_[unit]->at(placement.drifts_um[unit])};
      Panel& panel = panels[unit / unit_panel];
      panel.sites = panel.sites | made.plain.range;
      panel.core = panel.core | core_of(made, scene_.noise);
    }
  });
  std::uint32_t entries = 0;
  for (Panel& panel : panels)
    panel.first_entry =
        std::exchange(entries, entries + round_up(panel.sites.size() * scored_shapes, kernels::mix_step));
  panels.push_back({.first_entry = entries});
  return panels;
}

void Placer::upload(Placement& placement, std::span<const Panel> panels) {
  const std::size_t count = units_.size(), entries = panels.back().first_entry;
  const std::uint32_t panel_count = placement.panels = panels.size() - 1, pitch = panel_count * unit_panel;

  // Each unit's targets are the panels whose cores its template meets.
  std::vector<SiteRange> targets(count), sources(panel_count);
  std::vector<std::uint32_t> first_jobs{0}, weighted_starts{0};
  placement.template_starts = {0};
  for (std::uint32_t unit = 0; unit < count; ++unit) {
    const Scorer& own = placement.templates[unit];
    const std::uint32_t home = unit / unit_panel;
    for (std::uint32_t panel = 0; panel < panel_count; ++panel) {
      if (panel == home || !(panels[panel].core & own.plain.range).empty())
        targets[unit] = targets[unit] | SiteRange{panel, panel + 1};
    }
    for (std::uint32_t panel = targets[unit].first; panel < targets[unit].end; ++panel)
      sources[panel] = sources[panel] | SiteRange{home, home + 1};
    first_jobs.push_back(first_jobs.back() + targets[unit].size());
    weighted_starts.push_back(weighted_starts.back() + own.weighted.range.size() * basis_shapes);
    placement.template_starts.push_back(placement.template_starts.back() +
                                        own.plain.range.size() * basis_shapes);
  }
  placement.jobs = first_jobs.back();

  Layout layout;
  const Layout::Part starts = layout.add(panels.size()), inputs = layout.add(entries),
                     weights = layout.add(entries * unit_panel), constants = layout.add(pitch),
                     jobs = layout.add(std::size_t{placement.jobs} * kernels::product_job_words),
                     weighted = layout.add(weighted_starts.back()),
                     limits = layout.add(kernels::limit_planes * pitch),
                     units = layout.add(count * kernels::peel_unit_words),
                     sourcing = layout.add(2 * panel_count),
                     subtracted = layout.add(placement.template_starts.back());
  const Buffer<std::uint32_t> staged = staged_.take<std::uint32_t>(layout.size());
  std::uint32_t* const words = staged.on_host(Access::write).data();
  float* const floats = staged.as<float>().on_host(Access::write).data();

  const auto lay_out_unit = [&](std::uint32_t unit, const Panel& home) {
    const Scorer& own = placement.templates[unit];
    const SiteRange range = own.plain.range;
    float* const column = floats + weights.first + home.first_entry * unit_panel + unit % unit_panel;
    float* const planes = floats + subtracted.first + placement.template_starts[unit];
    for (std::uint32_t site = range.first; site < range.end; ++site) {
      for (std::uint32_t k = 0; k < basis_shapes; ++k)
        planes[k * range.size() + site - range.first] = own.plain[site][k];
      for (std::uint32_t k = 0; k < scored_shapes; ++k)
        column[(k * home.sites.size() + site - home.sites.first) * unit_panel] = own.plain[site][k];
    }
    std::copy_n(own.weighted.shapes[0].data(), own.weighted.range.size() * basis_shapes,
                floats + weighted.first + weighted_starts[unit]);
    const float cost = cost_of_spike(units_[unit]->rate_hz);
    floats[limits.first + kernels::limit_delay * pitch + unit] = likeness_of(own, own, lagged_, 0).lag;
    floats[limits.first + kernels::limit_energy * pitch + unit] = own.energy;
    floats[limits.first + kernels::limit_cost * pitch + unit] =
        own.energy < min_matched_energy ? 1e30F : cost;
    floats[limits.first + kernels::limit_score * pitch + unit] = lowest_score(own.energy, cost);
    std::uint32_t* const fields = words + units.first + unit * kernels::peel_unit_words;
    std::ranges::copy(std::array{targets[unit].first, targets[unit].size(), first_jobs[unit]}, fields);
    std::copy_n(&rivals_[unit * kernels::peel_rivals], kernels::peel_rivals, fields + 3);
    std::uint32_t* job = words + jobs.first + first_jobs[unit] * kernels::product_job_words;
    for (const Panel& target : panels.subspan(targets[unit].first, targets[unit].size())) {
      const SiteRange both = own.weighted.range & target.sites;
      job = std::ranges::copy(
                std::array{weighted_starts[unit] + (both.first - own.weighted.range.first) * basis_shapes,
                           (target.first_entry + both.first - target.sites.first) * unit_panel, both.size(),
                           target.sites.size() * unit_panel},
                job)
                .out;
    }
  };
  stream_.device().host_threads().for_each_run(panel_count, [&](std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) {
      const Panel& panel = panels[index];
      const std::uint32_t size = panels[index + 1].first_entry - panel.first_entry,
                          sites = panel.sites.size();
      words[starts.first + index] = panel.first_entry;
      for (std::uint32_t entry = 0; entry < size; ++entry) {
        words[inputs.first + panel.first_entry + entry] =
            std::min(entry / sites, scored_shapes - 1) * scene_.sites.count() + panel.sites.first +
            entry % sites;
      }
      std::fill_n(floats + weights.first + panel.first_entry * unit_panel, size * unit_panel, 0.0F);
      std::fill_n(floats + constants.first + index * unit_panel, unit_panel, 0.0F);
      std::fill_n(floats + limits.first + kernels::limit_score * pitch + index * unit_panel, unit_panel,
                  HUGE_VALF);
      words[sourcing.first + 2 * index] = sources[index].first;
      words[sourcing.first + 2 * index + 1] = sources[index].end;
      for (std::size_t unit = index * unit_panel; unit < std::min((index + 1) * unit_panel, count); ++unit)
        lay_out_unit(unit, panel);
    }
  });
  words[starts.first + panel_count] = entries;

  const Buffer<std::uint32_t> all = uploaded_.take<std::uint32_t>(layout.size());
  copy(stream_, staged, all);
  const auto view = [&](Layout::Part part) { return all.view(part.first, part.size); };
  placement.scoring = {view(starts), view(inputs), view(weights).as<float>(), view(constants).as<float>()};
  placement.product_jobs = view(jobs);
  placement.weighted = view(weighted).as<float>();
  placement.limits = view(limits).as<float>();
  placement.units = view(units);
  placement.sources = view(sourcing);
  placement.subtracted = view(subtracted).as<float>();
}

}  // namespace dsp::sorting
