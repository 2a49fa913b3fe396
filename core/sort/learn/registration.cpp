#include "core/sort/learn/registration.h"

#include "core/sort/match/residual.h"

namespace dsp::sorting {
namespace {

constexpr float max_offset_um = 100, coarse_offset_um = 10, fine_offset_um = 1;

Motion offset_by(Motion motion, float offset_um) {
  if (offset_um == 0) return motion;
  if (motion.is_still()) return {{0}, {0}, {offset_um}};
  for (double& displacement_um : motion.displacements_um) displacement_um += offset_um;
  return motion;
}

}  // namespace

void extend_knots(const Scene& scene, Unit& unit) {
  const auto [first, end] = scene.knots_of(unit.shank);
  const int learned_end = unit.first_knot + static_cast<int>(unit.knots.size());
  if (!unit.seen_knots) unit.seen_knots = {unit.first_knot, learned_end - 1};
  std::vector<Waveform> knots;
  for (int knot = std::min(first, unit.first_knot); knot < std::max(end, learned_end); ++knot) {
    if (knot >= unit.first_knot && knot < learned_end) {
      knots.push_back(unit.knots[knot - unit.first_knot]);
      continue;
    }
    const int nearest = std::clamp(knot, unit.seen_knots->first, unit.seen_knots->second);
    const float drift_um = knot_step_um * static_cast<float>(knot);
    knots.push_back(scene.kriging.moved(
        unit.knots[nearest - unit.first_knot], knot_step_um * static_cast<float>(knot - nearest),
        scene.sites.between(unit.shank, unit.low_um + drift_um, unit.high_um + drift_um)));
  }
  unit.first_knot = std::min(first, unit.first_knot);
  unit.knots = std::move(knots);
}

std::vector<float> register_units(Stream& stream, const Sampler& sampler, const std::vector<bool>& may_drift,
                                  Scene& scene, std::vector<Unit>& units) {
  std::vector<float> best(may_drift.size());
  if (units.empty() || std::ranges::count(may_drift, true) == 0) return best;
  const Arena arena = stream.device().arena();
  const std::vector<Motion> own = scene.motions;

  // For the search, every unit has knots for every offset.
  std::vector<Motion> widest;
  for (std::size_t shank = 0; shank < own.size(); ++shank) {
    const auto [first, end] = scene.knots_of(shank);
    const double reach_um = may_drift[shank] ? max_offset_um + coarse_offset_um : 0;
    widest.push_back({{0, 1},
                      {0},
                      {knot_step_um * static_cast<float>(first) - reach_um,
                       knot_step_um * static_cast<float>(end - 1) + reach_um}});
  }
  scene.set_motions(widest, arena);
  std::vector<Unit> extended = units;
  arena.for_each(extended.size(), [&](std::size_t index) { extend_knots(scene, extended[index]); });
  Matcher matcher(stream, scene);
  matcher.set_units(pointers_to(extended));
  Residual residual(stream, scene);
  std::vector<Batch> batches;
  sampler.for_each_batch(stream, std::clamp(256U / scene.sites.count(), 2U, 16U), [&](const Batch& batch) {
    batches.push_back({residual.take_sites(batch.window), batch.first_frame, batch.end_frame});
  });

  // A wrong offset fits many spikes too, but with units that are no better than their neighbours.
  const auto search = [&](float reach_um, float step_um) {
    const std::vector<float> centres = best;
    std::vector<double> tops(own.size(), -1);
    for (int step = 0; step <= 2 * static_cast<int>(reach_um / step_um); ++step) {
      const int steps = step % 2 == 0 ? step / 2 : -(step + 1) / 2;
      const auto offset_of = [&](std::size_t shank) {
        return may_drift[shank] ? centres[shank] + step_um * static_cast<float>(steps) : 0;
      };
      for (std::size_t shank = 0; shank < own.size(); ++shank)
        scene.motions[shank] = offset_by(own[shank], offset_of(shank));
      std::vector<double> margins(own.size());
      for (const Batch& batch : batches) {
        matcher.start(batch.window, batch.middle_s(scene.rate));
        for (const Spike& spike : matcher.finish().spikes)
          margins[units[spike.unit].shank] += std::max(spike.margin, 0.0F);
      }
      for (std::size_t shank = 0; shank < own.size(); ++shank) {
        if (margins[shank] > tops[shank])
          std::tie(tops[shank], best[shank]) = std::pair(margins[shank], offset_of(shank));
      }
    }
  };
  search(max_offset_um, coarse_offset_um);
  search(coarse_offset_um / 2 + fine_offset_um, fine_offset_um);

  std::vector<Motion> motions;
  for (std::size_t shank = 0; shank < own.size(); ++shank)
    motions.push_back(offset_by(own[shank], best[shank]));
  // The scene keeps the kriging of the search, which reaches from the new drift to the learned one.
  scene.motions = motions;
  scene.knot_ranges = knot_ranges_of(motions);
  arena.for_each(units.size(), [&](std::size_t index) { extend_knots(scene, units[index]); });
  return best;
}

}  // namespace dsp::sorting
