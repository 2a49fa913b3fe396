#include "core/sort/live/hum_canceller.h"

#include <cmath>
#include <utility>

namespace dsp::sorting {
namespace {

constexpr std::array mains_choices_hz{50.0, 60.0};
/// An electrode has hum if this share of its power repeats, in this many windows running. It takes this share
/// of the electrodes.
constexpr float min_periodic_share = 0.25F, min_periodic_windows = 8, min_humming_share = 0.125F;
/// The mean of n periods adds 1 / 2n to the noise's power. Hum below this share of that power is over.
constexpr float max_mean_periods = 32, faded_hum_share = 0.05F;
/// The shares of a period's phase error that correct the phase and the frequency.
constexpr double phase_gain = 0.5, frequency_gain = 0.1;
constexpr double max_mains_deviation = 0.02;

}  // namespace

HumCanceller::HumCanceller(Rate rate, const ChannelTable& table)
    : rate_(rate),
      is_electrode_(Row::NullaryExpr(
          std::ssize(table), [&](Eigen::Index channel) { return table[channel].is_active() ? 1.0F : 0.0F; })),
      lags_{rate.frames(1 / mains_choices_hz[0]), rate.frames(1 / mains_choices_hz[1])},
      past_(Rows::Zero(lags_[0], is_electrode_.size())),
      squares_(Row::Zero(is_electrode_.size())),
      products_{squares_, squares_},
      streaks_(squares_),
      hum_(past_),
      misses_(past_) {}

bool HumCanceller::watch(const Eigen::Map<const Rows>& rows) {
  for (const auto& row : rows.rowwise()) {
    squares_ += row.array().square();
    products_[0] += row.array() * past_.row(watched_).array();
    products_[1] += row.array() * past_.row((watched_ + lags_[0] - lags_[1]) % lags_[0]).array();
    past_.row(watched_++) = row;
  }
  if (room() > 0) return false;
  if (mains_hz_ > 0) lock_phase();
  const bool is_new = judge_window();
  watched_ = 0;
  squares_ = products_[0] = products_[1].setZero();
  return is_new;
}

bool HumCanceller::judge_window() {
  // What is left on a flat electrode is rounding error, which may well repeat.
  const Row powers = (is_electrode_ > 0).select(squares_, 0), floored = powers.max(1e-4F * powers.mean());
  const auto is_periodic = is_electrode_ * products_[0].max(products_[1]) > min_periodic_share * floored;
  streaks_ = is_periodic.select(streaks_ + 1, streaks_ - 2).max(0).min(min_periodic_windows);
  const auto is_common = [&](const auto& holds) {
    return static_cast<float>(holds.count()) >= min_humming_share * is_electrode_.sum();
  };
  if (is_common(streaks_ == min_periodic_windows)) {
    // The hum is new, or has changed, so the mean starts anew.
    const double found_hz =
        mains_choices_hz[is_periodic.select(products_[1] - products_[0], 0).sum() > 0 ? 1 : 0];
    if (std::exchange(mains_hz_, found_hz) != found_hz) {
      step_ = found_hz / rate_.hz();
      hum_.setZero();
      misses_.setZero();
    }
    periods_ = 0;
    streaks_.setZero();
    return true;
  }
  if (mains_hz_ > 0 && periods_ == max_mean_periods &&
      !is_common(hum_.colwise().squaredNorm().array() > faded_hum_share * floored)) {
    mains_hz_ = 0;
  }
  return false;
}

void HumCanceller::cancel(Eigen::Map<Rows> rows, std::int64_t first_frame, const LostSamples& lost) {
  is_sound_ = is_electrode_.matrix().replicate(rows.rows(), 1);
  lost.fill(is_sound_, first_frame, 0);
  phase_ += step_ * static_cast<double>(first_frame - std::exchange(next_frame_, first_frame + rows.rows()));
  const auto bins = static_cast<double>(hum_.rows());
  for (Eigen::Index frame = 0; frame < rows.rows(); ++frame) {
    const double place = (phase_ - std::floor(phase_)) * bins;
    const Eigen::Index below = static_cast<Eigen::Index>(place) % hum_.rows(),
                       above = (below + 1) % hum_.rows();
    const auto part = static_cast<float>(place - std::floor(place));
    auto row = rows.row(frame).array();
    slope_ = hum_.row(above) - hum_.row(below);
    row -= hum_.row(below).array() + part * slope_;
    // A spike does not come again a period later, so this limit keeps it out of the mean.
    auto before = misses_.row(below).array();
    const auto is_used = is_sound_.row(frame).array() > 0 && row.abs() < 1e15F;
    miss_ = is_used.select(row.min(2 * before).max(-2 * before), 0);
    before = is_used.select(row.abs(), before);
    lead_ += (miss_ * slope_).sum();
    slopes_ += slope_.square().sum();
    const float gain = static_cast<float>(step_ * bins) / std::max(periods_, 1.0F);
    hum_.row(below).array() += gain * (1 - part) * miss_;
    hum_.row(above).array() += gain * part * miss_;
    phase_ += step_;
  }
}

void HumCanceller::lock_phase() {
  const double nominal = mains_hz_ / rate_.hz(),
               error = slopes_ > 0 && periods_ > 1 ? lead_ / slopes_ / static_cast<double>(hum_.rows()) : 0;
  phase_ += phase_gain * error;
  phase_ -= std::floor(phase_);
  step_ = std::clamp(step_ + frequency_gain * error * nominal, (1 - max_mains_deviation) * nominal,
                     (1 + max_mains_deviation) * nominal);
  lead_ = slopes_ = 0;
  periods_ = std::min(periods_ + 1, max_mean_periods);
}

}  // namespace dsp::sorting
