#include "core/sort/model/unit.h"

#include <cmath>

namespace dsp::sorting {

Waveform Unit::at(float drift_um) const {
  const float place = std::clamp(drift_um / knot_step_um - static_cast<float>(first_knot), 0.0F,
                                 static_cast<float>(knots.size() - 1));
  const auto knot = static_cast<std::size_t>(place);
  const float part = place - static_cast<float>(knot);
  if (part == 0) return knots[knot];
  Waveform result(knots[knot].range | knots[knot + 1].range);
  result.add(knots[knot], 1 - part);
  result.add(knots[knot + 1], part);
  return result;
}

std::vector<const Unit*> pointers_to(const std::vector<Unit>& units) {
  std::vector<const Unit*> pointers;
  for (const Unit& unit : units) pointers.push_back(&unit);
  return pointers;
}

std::vector<std::pair<int, int>> knot_ranges_of(const std::vector<Motion>& motions) {
  std::vector<std::pair<int, int>> ranges;
  for (const Motion& motion : motions) {
    auto& [first, end] = ranges.emplace_back(0, 1);
    for (const double displacement_um : motion.displacements_um) {
      first = std::min(first, static_cast<int>(std::floor(displacement_um / knot_step_um)));
      end = std::max(end, static_cast<int>(std::ceil(displacement_um / knot_step_um)) + 1);
    }
  }
  return ranges;
}

void Scene::set_motions(std::vector<Motion> all, const Arena& arena) {
  motions = std::move(all);
  knot_ranges = knot_ranges_of(motions);
  int widest = 0;
  for (const auto& [first, end] : knot_ranges) widest = std::max(widest, end - 1 - first);
  kriging = Kriging(sites, knot_step_um * static_cast<float>(widest), arena);
}

}  // namespace dsp::sorting
