#include "core/sort/match/matcher.h"

#include <numeric>

#include "core/base/error.h"

namespace dsp::sorting {
namespace {

/// No cell fires four times within 3 ms. Where a unit does, an artefact is being fitted with many spikes.
/// Those of much larger units are kept, since a crowd of small cells looks the same.
void drop_artefacts(Matched& matched, const std::vector<const Unit*>& units, Rate rate) {
  std::vector<Spike>& spikes = matched.spikes;
  const std::vector<Scorer>& templates = matched.placement->templates;
  const auto reach = word(rate.frames(3e-3) * kernels::spike_phases);
  constexpr float reach_um = 150;
  std::vector<std::vector<std::uint32_t>> starts(units.size());
  std::vector<bool> is_dropped(spikes.size());
  for (const Spike& spike : spikes) {
    std::vector<std::uint32_t>& own = starts[spike.unit];
    own.push_back(spike.start);
    if (own.size() < 4 || spike.start - own[own.size() - 4] > reach) continue;
    const Unit& unit = *units[spike.unit];
    for (auto other = std::ranges::lower_bound(spikes, spike.start - std::min(spike.start, 2 * reach), {},
                                               &Spike::start);
         other != spikes.end() && other->start < spike.start + reach; ++other) {
      if (templates[other->unit].energy < 3 * templates[spike.unit].energy &&
          units[other->unit]->shank == unit.shank &&
          std::abs(units[other->unit]->y_um - unit.y_um) < reach_um)
        is_dropped[other - spikes.begin()] = true;
    }
  }
  std::erase_if(spikes, [&](const Spike& spike) { return is_dropped[&spike - spikes.data()]; });
}

}  // namespace

Matcher::Matcher(Stream& stream, const Scene& scene)
    : stream_(stream),
      scene_(scene),
      lagged_(scene.basis),
      placer_(stream, scene, lagged_),
      scoring_(stream),
      multiplier_(stream, lagged_),
      peeler_(stream, scene.rate) {
  scoring_.set_scene(scene);
  take_noise();
}

void Matcher::take_noise() {
  std::vector<std::uint32_t> columns(scene_.sites.count());
  std::iota(columns.begin(), columns.end(), 0);
  precision_.emplace(precision_matrix(stream_, scene_.noise, columns, columns.size()));
}

void Matcher::set_units(std::vector<const Unit*> units) {
  if (units.size() > max_units)
    fail(ErrorCode::settings, "{} units are more than the limit of {}; sort one shank at a time",
         units.size(), max_units);
  placer_.set_units(std::move(units));
}

void Matcher::start(const Block& window, double time_s) {
  const std::shared_ptr<const Placement> placement = pending_.emplace_back(placer_.at(time_s));
  if (std::exchange(multiplied_, placement) != placement) {
    products_ = {};
    products_ = multiplier_.multiply(*placement);
  }
  const BasisWindow& basis = scene_.basis.window;
  const std::size_t frames = (window.frames() - basis.length) / kernels::peel_row * kernels::peel_row;
  peeler_.start(scoring_.score(window.after(basis.first_scored), *precision_, placement->scoring, frames),
                *placement, products_);
}

Matched Matcher::finish() {
  Matched matched{std::move(pending_.front()), peeler_.finish()};
  pending_.pop_front();
  const std::size_t found = matched.spikes.size();
  drop_artefacts(matched, placer_.units(), scene_.rate);
  matched.dropped = found - matched.spikes.size();
  return matched;
}

}  // namespace dsp::sorting
