#include "core/stages/base/calibration_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/quantiles.h"
#include "core/device/transfers.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

constexpr double piece_s = 0.05, artefact_factor = 4;
/// In frames. The power of a shorter piece could differ from the median by `artefact_factor` by chance alone.
constexpr std::size_t shortest_piece = 128;

}  // namespace

CalibrationFilter::CalibrationFilter(const OpContext& context, std::size_t wanted_frames,
                                     bool drops_artefacts)
    : context_(context),
      piece_(std::max<std::size_t>(std::min<std::size_t>(context.input.rate.frames(piece_s), wanted_frames),
                                   shortest_piece)),
      drops_artefacts_(drops_artefacts),
      watched_(channels_where(context.input.table, &Channel::is_active)),
      reducer_(context.stream) {}

std::size_t CalibrationFilter::count_flat(const Block& frames) {
  const Block fresh = frames.after(powers_.size() * piece_);
  if (const std::size_t count = fresh.frames() / piece_; count > 0 && !watched_.empty()) {
    const auto variances =
        download(context_.stream,
                 reducer_.pairs(fresh, {1, word(piece_), 0}, count, piece_, kernels::reduce_std).second);
    for (std::size_t row = 0; row < variances.size(); row += frames.channels) {
      double power = 0;
      std::size_t flat = 0;
      for (const std::size_t channel : watched_) {
        power += variances[row + channel];
        flat += is_flat(context_.input.table[channel], std::sqrt(variances[row + channel])) ? 1 : 0;
      }
      powers_.push_back(10 * flat > 9 * watched_.size() ? 0 : power);
    }
  }
  return piece_ * std::ranges::count(powers_, 0.0);
}

Spans CalibrationFilter::clean_rows(const Block& frames) {
  Spans all{{0, static_cast<std::int64_t>(frames.frames())}};
  const std::size_t flat_frames = count_flat(frames);
  std::vector<double> sound = powers_;
  std::erase(sound, 0.0);
  if (sound.empty()) return all;
  const double median_power = upper_median(sound);
  const auto is_bad = [&](std::size_t piece) {
    if (piece >= powers_.size()) return false;
    const double power = powers_[piece];
    return power == 0 || (drops_artefacts_ && sound.size() >= 3 &&
                          (power > artefact_factor * median_power || power < median_power / artefact_factor));
  };

  Spans clean;
  for (std::size_t piece = 0; piece * piece_ < frames.frames(); ++piece) {
    // A bad piece's neighbours are dropped too: filters ring in both directions, and an artefact may straddle
    // two pieces.
    if (is_bad(piece) || is_bad(piece - 1) || is_bad(piece + 1)) continue;
    append_span(clean, {static_cast<std::int64_t>(piece * piece_),
                        static_cast<std::int64_t>(std::min((piece + 1) * piece_, frames.frames()))});
  }
  const auto kept = static_cast<std::size_t>(frames_in(clean));
  if (kept == frames.frames()) return all;
  const auto seconds = [&](std::size_t count) {
    return context_.input.rate.seconds(static_cast<std::int64_t>(count));
  };
  if (4 * kept < frames.frames() - flat_frames) {
    context_.logger.warn(fmt::format(
        "the power swings so much in the {:.3g} s of the calibration that too little would be left, so none "
        "of it was passed over",
        seconds(frames.frames())));
    return all;
  }
  context_.logger.warn(
      fmt::format("calibration passed over {:.3g} s that were flat or saturated, and {:.3g} s at or next to "
                  "artefacts, and learned from {:.3g} s; screen=false takes all",
                  seconds(flat_frames), seconds(frames.frames() - flat_frames - kept), seconds(kept)));
  return clean;
}

}  // namespace dsp
