#include "core/stages/sort/motion_learner.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/design/sort/motion_fit.h"
#include "core/stages/sort/peak_locator.h"

namespace dsp {

std::vector<Motion> learn_motion(const Replay& filtered, const Origin& origin, const Signal& signal,
                                 const std::vector<Shank>& shanks, Stream& stream, const Logger& logger) {
  std::vector<Motion> motions(shanks.size());
  if (std::ranges::none_of(shanks, &Shank::shows_drift)) return motions;
  std::vector<std::vector<PeakBin>> bins = locate_peaks(filtered, origin, signal, shanks, stream);
  for (std::size_t index = 0; index < shanks.size(); ++index) {
    const Shank& shank = shanks[index];
    if (!shank.shows_drift) continue;
    std::size_t peaks = 0;
    for (const PeakBin& bin : bins[index]) peaks += bin.peaks.size();
    const Motion& motion = motions[index] =
        fit_motion(bins[index], signal.table[shank.channels.front()].position->y_um,
                   signal.table[shank.channels.back()].position->y_um, stream.device().arena());
    const std::string where = shanks.size() > 1 ? fmt::format(" on shank {}", index) : "";
    if (motion.is_still()) {
      logger.inform(fmt::format("{} spikes show no drift{}", peaks, where));
      continue;
    }
    const auto [lowest_um, highest_um] = std::ranges::minmax(motion.displacements_um);
    logger.inform(fmt::format("{} spikes show {} drift from {:.1f} to {:.1f} µm{}", peaks,
                              motion.depths_um.size() > 1 ? "non-rigid" : "rigid", lowest_um, highest_um,
                              where));
  }
  return motions;
}

}  // namespace dsp
